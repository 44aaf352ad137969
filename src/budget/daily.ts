import { alertOnce } from "../channels/routes.ts";
import type { EntryOf } from "../run/entries.ts";
import type { Move, Turn } from "../run/turn.ts";
import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import type { Change } from "../storage/store.ts";
import { DAY, HOUR, SECOND } from "../util/duration.ts";
import { shortDigest } from "../util/hash.ts";
import { iso } from "../util/text.ts";
import { backoff, jitter } from "../util/time.ts";
import { formatUsd, fromNanos, toNanos } from "./money.ts";

const COUNTER_TTL_MS = 3 * DAY;

/** One agent's budget for one UTC day and key. */
export interface Day {
  id: string;
  key: string | undefined;
  limitNanos: number;
  endsAt: number;
}

export function dayOf({ rt, agent, context }: Turn): Day | undefined {
  const { perDay } = agent.budget;
  if (!perDay) return undefined;
  const now = rt.now();
  const key = perDay.key && String(perDay.key(context));
  return {
    id: [agent.name, iso(now).slice(0, 10), ...(key === undefined ? [] : [shortDigest(key)])].join(":"),
    key,
    limitNanos: toNanos(perDay.usd),
    endsAt: (Math.floor(now / DAY) + 1) * DAY,
  };
}

export function takeFromDay({ id, limitNanos }: Day, usd: number | null): Change[] {
  return [
    { op: "add", key: keys.dayHeld(id), amount: toNanos(usd ?? 0), limit: limitNanos, ttlMs: COUNTER_TTL_MS },
  ];
}

/** Turns a reservation into what was spent, on the day that it was made. */
export function settleDay({ day, usd: reserved }: EntryOf<"model.requested">, usd: number | null): Change[] {
  if (!day) return [];
  const spent = toNanos(usd ?? 0);
  return [
    { op: "add", key: keys.dayHeld(day), amount: spent - toNanos(reserved ?? 0), ttlMs: COUNTER_TTL_MS },
    { op: "add", key: keys.daySpent(day), amount: spent, ttlMs: COUNTER_TTL_MS },
  ];
}

/** What would be left if the calls now under way cost nothing. */
export async function roomInDay({ store }: Runtime, day: Day): Promise<number> {
  const { values } = await store.read({ values: [keys.daySpent(day.id)] });
  return day.limitNanos - Number(values[0] ?? 0);
}

/** The room is reserved by calls under way, which mostly cost far less than they reserve. */
export function waitForOthers({ rt, lease }: Turn): Move {
  const until = rt.now() + jitter(backoff(lease.state.parksInARow + 1, SECOND / 4, 15 * SECOND));
  return {
    to: "park",
    wait: { for: "retry", reason: "Other runs have reserved the rest of today's budget.", until },
  };
}

export async function waitForTomorrow({ rt, agent }: Turn, day: Day): Promise<Move> {
  const whose = day.key === undefined ? "" : ` for ${JSON.stringify(day.key)}`;
  const reason = `The agent "${agent.name}" has used its ${formatUsd(fromNanos(day.limitNanos))} a day${whose}. Its runs wait until ${iso(day.endsAt)}, or until budget.perDay is raised.`;
  await alertOnce(rt, ["day", day.id], reason);
  // The hourly look is what notices a raised limit.
  return { to: "park", wait: { for: "budget", reason, until: Math.min(day.endsAt, rt.now() + HOUR) } };
}
