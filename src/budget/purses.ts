import { alertOnce } from "../channels/routes.ts";
import { isRunId } from "../run/ids.ts";
import type { Move, Scope, Turn } from "../run/turn.ts";
import type { ReadyAgent, Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import type { Change } from "../storage/store.ts";
import { DAY, HOUR, SECOND } from "../util/duration.ts";
import { shortDigest } from "../util/hash.ts";
import { iso } from "../util/text.ts";
import { backoff, jitter } from "../util/time.ts";
import { formatUsd, fromNanos, toNanos } from "./money.ts";

/** Money that several runs draw on: an agent's for one UTC day and key, or a workflow run's, under its id. */
export interface Purse {
  id: string;
  limitNanos: number;
  day?: { agent: string; key: string | undefined; endsAt: number };
}

/** The purse that has least left. */
export interface Room {
  purse: Purse;
  nanos: number;
}

/** A run's own is deleted when it is sealed. */
const ttlOf = (id: string): number => (isRunId(id) ? 3650 : 3) * DAY;

export function dayKeyOf({ agent: { budget }, context }: Scope): string | undefined {
  return budget.perDay?.key && String(budget.perDay.key(context));
}

/** All that a run must reserve from: its agent's day, and the run and day of each workflow above it. */
export function pursesOf(scope: Scope): Purse[] {
  const { rt, agent, state } = scope;
  const above = (state.created.parent?.payers ?? []).flatMap((payer) => [
    { id: payer.runId, limitNanos: toNanos(payer.usd) },
    ...dayOf(rt, rt.agents.get(payer.agent), payer.dayKey),
  ]);
  const all = [...dayOf(rt, agent, dayKeyOf(scope)), ...above];
  return [...new Map(all.map((purse) => [purse.id, purse])).values()];
}

function dayOf(rt: Runtime, agent: ReadyAgent | undefined, key: string | undefined): Purse[] {
  if (!agent?.budget.perDay) return [];
  const now = rt.now();
  return [
    {
      id: [agent.name, iso(now).slice(0, 10), ...(key === undefined ? [] : [shortDigest(key)])].join(":"),
      limitNanos: toNanos(agent.budget.perDay.usd),
      day: { agent: agent.name, key, endsAt: (Math.floor(now / DAY) + 1) * DAY },
    },
  ];
}

export function takeFrom(purses: readonly Purse[], usd: number | null): Change[] {
  const amount = toNanos(usd ?? 0);
  return purses.map(({ id, limitNanos: limit }) => ({
    op: "add",
    key: keys.purseHeld(id),
    amount,
    limit,
    ttlMs: ttlOf(id),
  }));
}

/** Turns a reservation into what was spent, in the purses that it was taken from. */
export function settle(
  { purses = [], usd: reserved }: { purses?: string[]; usd: number | null },
  usd: number | null,
): Change[] {
  const spent = toNanos(usd ?? 0);
  return purses.flatMap((id): Change[] => [
    { op: "add", key: keys.purseHeld(id), amount: spent - toNanos(reserved ?? 0), ttlMs: ttlOf(id) },
    { op: "add", key: keys.purseSpent(id), amount: spent, ttlMs: ttlOf(id) },
  ]);
}

/** What would be left if the calls now under way cost nothing. */
export async function roomIn({ store }: Runtime, purses: readonly Purse[]): Promise<Room | undefined> {
  const { values } = await store.read({ values: purses.map(({ id }) => keys.purseSpent(id)) });
  const rooms = purses.map((purse, index) => ({
    purse,
    nanos: purse.limitNanos - Number(values[index] ?? 0),
  }));
  return rooms.sort((a, b) => a.nanos - b.nanos)[0];
}

/** The room is reserved by calls under way, which mostly cost far less than they reserve. */
export function waitForOthers({ rt, lease }: Turn): Move {
  const until = rt.now() + jitter(backoff(lease.state.parksInARow + 1, SECOND / 4, 15 * SECOND));
  return {
    to: "park",
    wait: { for: "retry", reason: "Other runs have reserved the rest of a shared budget.", until },
  };
}

/** A day's money comes again tomorrow. Of a workflow's, only the workflow can ask for more. */
export async function whenEmpty({ rt }: Turn, { id, limitNanos, day }: Purse): Promise<Move> {
  const usd = fromNanos(limitNanos);
  if (!day) {
    const reason = `Too little is left of the ${formatUsd(usd)} that the workflow's steps share.`;
    return { to: "end", ending: { status: "stopped", reason, emptied: { runId: id, usd } } };
  }
  const whose = day.key === undefined ? "" : ` for ${JSON.stringify(day.key)}`;
  const reason = `The agent "${day.agent}" has used its ${formatUsd(usd)} a day${whose}. Its runs wait until ${iso(day.endsAt)}, or until budget.perDay is raised.`;
  await alertOnce(rt, ["day", id], reason);
  // The hourly look is what notices a raised limit.
  return { to: "park", wait: { for: "budget", reason, until: Math.min(day.endsAt, rt.now() + HOUR) } };
}
