import { z } from "zod";
import { arrivalEffects } from "../run/arrivals.ts";
import { marks } from "../run/changes.ts";
import { type Accepted, commitOnce, REMEMBER_MS } from "../run/create.ts";
import { type EntryOf, parseEntry } from "../run/entries.ts";
import { fold } from "../run/fold.ts";
import { type Effects, patiently } from "../run/lease.ts";
import { haveEnded } from "../run/load.ts";
import { redactorFor, type Scope } from "../run/turn.ts";
import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import { type Change, type Check, newCommit } from "../storage/store.ts";
import type { Redact } from "../util/cut.ts";
import { DAY } from "../util/duration.ts";
import { shortDigest } from "../util/hash.ts";
import { Refusal } from "../util/refusal.ts";
import { byteLength, KB } from "../util/text.ts";

// An event goes to every step that waits for it. If none does, it is kept for the first that comes.

const MAX_EVENT_BYTES = 256 * KB;
const MAX_KEPT = 1000;
/** Longer than any wait. */
const WAITERS_LAST_MS = 400 * DAY;

const contents = z.object({
  kept: z.array(z.object({ id: z.string(), at: z.number() })),
  waiters: z.array(z.object({ runId: z.string(), call: z.string() })),
});
type Contents = z.infer<typeof contents>;

const letter = z.object({ json: z.string(), marks });
type Letter = z.infer<typeof letter>;
type Delivery = NonNullable<EntryOf<"step.heard">["delivery"]>;

const givers = z.array(z.string());

export const mailboxOf = (workflow: string, name: string, thread: string | undefined): string =>
  shortDigest([workflow, name, thread]);

async function open(rt: Runtime, mailbox: string): Promise<Contents & { unchanged: Check }> {
  const key = keys.mailbox(mailbox);
  const [value] = (await rt.store.read({ values: [key] })).values;
  if (!value) return { kept: [], waiters: [], unchanged: { is: "absent", key } };
  const { kept, waiters } = contents.parse(JSON.parse(value));
  return {
    kept: kept.filter(({ at }) => rt.now() - at < REMEMBER_MS - DAY),
    waiters,
    unchanged: { is: "equal", key, value },
  };
}

const without = (waiters: Contents["waiters"], runId: string, call: string): Contents["waiters"] =>
  waiters.filter((each) => each.runId !== runId || each.call !== call);

function leave(mailbox: string, { kept, waiters }: Contents): Change {
  const key = keys.mailbox(mailbox);
  if (kept.length + waiters.length === 0) return { op: "delete", key };
  const ttlMs = waiters.length > 0 ? WAITERS_LAST_MS : REMEMBER_MS;
  return { op: "set", key, value: JSON.stringify({ kept, waiters }), ttlMs };
}

/** Hands a payload to the steps that wait for it, or keeps it, once. */
export async function post(
  rt: Runtime,
  agent: string,
  mailbox: string,
  { once, ...sent }: Letter & { once: string[][] },
): Promise<Accepted> {
  if (byteLength(sent.json) > MAX_EVENT_BYTES) {
    const fix = "Give the trigger a `payload` schema, which drops the fields that it does not name.";
    throw new Refusal("too_large", `A payload for a wait is over ${MAX_EVENT_BYTES / KB} KB. ${fix}`);
  }
  for (;;) {
    const { taker, ahead, checks, ...effects } = await deliver(rt, agent, mailbox, sent, "last");
    if (!taker && ahead >= MAX_KEPT)
      throw new Refusal(
        "unavailable",
        `${MAX_KEPT} such events are kept already, and no run has taken them.`,
      );
    const outcome: Accepted = taker ? { outcome: "joined", id: taker } : { outcome: "kept", id: "" };
    const accepted = await commitOnce(rt, { once }, outcome, checks, effects);
    if (accepted) return accepted;
  }
}

/** Posts a payload again, once every wait that got it has given it back. Safe to repeat. */
export function giveBack(
  { rt, runId, agent }: Scope,
  calls: string[],
  mailbox: string,
  { json, marks }: Letter,
  delivery: Delivery,
): Promise<void> {
  const key = keys.once(["given back", delivery.id]);
  return patiently(rt, async () => {
    for (;;) {
      const [value] = (await rt.store.read({ values: [key] })).values;
      const before = givers.parse(JSON.parse(value ?? "[]"));
      const all = [...new Set([...before, ...calls.map((call) => `${runId}:${call}`)])];
      if (all.length === before.length) return;
      const isLast = all.length === delivery.waits;
      const posted = isLast ? await deliver(rt, agent.name, mailbox, { json, marks }, "first") : undefined;
      const commit = newCommit(
        [
          { op: "set", key, value: JSON.stringify(all), ttlMs: isLast ? REMEMBER_MS : WAITERS_LAST_MS },
          ...(posted?.changes ?? []),
        ],
        [value ? { is: "equal", key, value } : { is: "absent", key }, ...(posted?.checks ?? [])],
      );
      if ((await rt.store.commit(commit)) !== "applied") continue;
      if (posted?.signals.length) await rt.signal(posted.signals);
      return;
    }
  });
}

/** What a commit must do for a payload to reach the open waits, or else be kept. `ahead` is how many are kept already. */
async function deliver(
  rt: Runtime,
  agent: string,
  mailbox: string,
  sent: Letter,
  place: "first" | "last",
): Promise<Effects & { checks: Check[]; taker?: string; ahead: number }> {
  const { kept, waiters, unchanged } = await open(rt, mailbox);
  const ended = await haveEnded(
    rt,
    waiters.map(({ runId }) => runId),
  );
  const waiting = waiters.filter((_, index) => !ended[index]);
  const id = crypto.randomUUID();
  const delivery = { id, waits: waiting.length };
  const arrivals = await Promise.all(
    waiting.map(async ({ runId, call }) => {
      const json = (await redactorOf(rt, agent, runId))(sent.json);
      return arrivalEffects(rt, { runId, agent }, { type: "step.heard", call, ...sent, json, delivery });
    }),
  );
  const changes = arrivals.flatMap((each) => each.changes);
  const ahead = kept.length;
  if (waiting.length === 0) {
    kept.splice(place === "first" ? 0 : ahead, 0, { id, at: rt.now() });
    changes.push({ op: "set", key: keys.letter(id), value: JSON.stringify(sent), ttlMs: REMEMBER_MS });
  }
  return {
    changes: [...changes, leave(mailbox, { kept, waiters: [] })],
    signals: arrivals.flatMap((each) => each.signals),
    checks: [unchanged, ...waiting.map(({ runId }): Check => ({ is: "absent", key: keys.closed(runId) }))],
    taker: waiting[0]?.runId,
    ahead,
  };
}

/** For the secrets that are looked up by a run's context, which its first entry has. */
async function redactorOf(rt: Runtime, agent: string, runId: string): Promise<Redact> {
  if (Object.values(rt.agents.get(agent)?.secrets ?? {}).every((each) => typeof each === "string"))
    return rt.redact;
  const { lists } = await rt.store.read({ lists: [{ key: keys.journal(runId), from: 0, limit: 1 }] });
  const first = lists[0]?.items[0];
  return redactorFor(rt, first ? { ended: false, state: fold([parseEntry(first)]), length: 1 } : undefined);
}

/** Gives a step the oldest payload that is kept, as an arrival, or else has it wait. Safe to repeat. */
export function listen(
  { rt, runId, agent, secrets, state }: Scope,
  call: string,
  mailbox: string,
): Promise<void> {
  const once = keys.once(["listening", runId, call, String(state.continued.length)]);
  const guards = [once, keys.closed(runId)];
  return patiently(rt, async () => {
    for (;;) {
      const { kept, waiters, unchanged } = await open(rt, mailbox);
      const [first, ...rest] = kept;
      const key = keys.letter(first?.id ?? "");
      const [text, ...over] = (await rt.store.read({ values: [key, ...guards] })).values;
      if (over.some(Boolean)) return;

      // A run that was continued may still be listed from before its end.
      const others = without(waiters, runId, call);
      const changes = [
        leave(mailbox, { kept: rest, waiters: first ? others : [...others, { runId, call }] }),
      ];
      if (first && text) {
        const sent = letter.parse(JSON.parse(text));
        const delivery = { id: first.id, waits: 1 };
        const heard = {
          type: "step.heard",
          call,
          ...sent,
          json: secrets.redact(sent.json),
          delivery,
        } as const;
        changes.push(...arrivalEffects(rt, { runId, agent: agent.name }, heard).changes, {
          op: "delete",
          key,
        });
      }
      // A letter that the store no longer has is only struck off.
      const isSettled = Boolean(text) || !first;
      if (isSettled) changes.push({ op: "set", key: once, value: "1", ttlMs: REMEMBER_MS });
      const checks = [unchanged, ...guards.map((key): Check => ({ is: "absent", key }))];
      if ((await rt.store.commit(newCommit(changes, checks))) === "applied" && isSettled) return;
    }
  });
}

export function stopListening({ rt, runId }: Scope, call: string, mailbox: string): Promise<void> {
  return patiently(rt, async () => {
    for (;;) {
      const { kept, waiters, unchanged } = await open(rt, mailbox);
      const others = without(waiters, runId, call);
      if (others.length === waiters.length) return;
      const commit = newCommit([leave(mailbox, { kept, waiters: others })], [unchanged]);
      if ((await rt.store.commit(commit)) === "applied") return;
    }
  });
}
