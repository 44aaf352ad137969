import { z } from "zod";
import { WAKE_HORIZON_MS } from "../../run/due.ts";
import type { Runtime } from "../../runtime.ts";
import { keys } from "../../storage/keys.ts";
import type { Check } from "../../storage/store.ts";
import { newCommit } from "../../storage/store.ts";
import { MINUTE, SECOND } from "../../util/duration.ts";
import { shortDigest } from "../../util/hash.ts";
import { sleep } from "../../util/time.ts";
import { runSlot, type Schedule } from "./run-slot.ts";

/** Between slots, a look only repeats the next wake, in case that was lost. */
const LOOK_EVERY_MS = 5 * MINUTE;
const RETRY_MS = { min: 10 * SECOND, max: 10 * MINUTE };
const MAX_EARLY_MS = 5 * SECOND;

/** For each schedule's key, the time up to which its slots are dealt with. */
const cursors = z.record(z.string(), z.number());
type Cursors = z.infer<typeof cursors>;

/** What one process remembers between looks. */
export interface SchedulerMemory {
  /** Until then nothing is due, and the store is left alone. */
  lookAt: number;
  /** A schedule that the store does not know begins here, so that it does not run for the past. */
  startedAt: number;
  /** As of the last look. Absent before the first. */
  cursors?: Cursors;
}

/**
 * Starts the latest slot of each schedule that has come due, and asks for a wake at the next. A process
 * runs only the schedules in its own code, so one that is removed or changed stops with the deploy.
 */
export async function runDueSchedules(rt: Runtime): Promise<void> {
  const memory = rt.schedulerMemory;
  const now = rt.now();
  if (now < memory.lookAt) return;
  const stored = await readCursors(rt);
  const looks = await Promise.all(
    schedulesOf(rt).map(async (schedule) => {
      const { key } = schedule;
      const cursor = stored.cursors[key] ?? memory.cursors?.[key] ?? memory.startedAt;
      return { key, ...(await look(rt, schedule, cursor, now)) };
    }),
  );
  const own = Object.fromEntries(looks.map(({ key, cursor }) => [key, cursor]));
  await saveCursors(rt, stored, own);
  memory.cursors = own;
  // A sweep and a wake can look at once. The next wake is left to the first, or they would multiply.
  if (now < memory.lookAt) return;

  const next = Math.min(...looks.map((each) => each.next));
  const isSent =
    next > now + WAKE_HORIZON_MS ||
    (await rt.signal([{ kind: "schedules", at: next, dedupeId: `slot:${next}` }]));
  memory.lookAt = looks.length === 0 ? next : Math.min(next, now + (isSent ? LOOK_EVERY_MS : RETRY_MS.min));
}

/** Answers the wake for `at`, which comes early if the engine's clock is ahead of ours. */
export async function wakeSchedules(rt: Runtime, at: number): Promise<void> {
  // A timer can fire a millisecond short.
  if (rt.now() < at) await sleep(Math.min(at - rt.now() + 2, MAX_EARLY_MS));
  if (rt.now() < at) await rt.signal([{ kind: "schedules", at }]);
  else await runDueSchedules(rt);
}

function schedulesOf(rt: Runtime): Schedule[] {
  return [...rt.schedules].flatMap(([name, listeners]) =>
    listeners.map(({ agent, trigger }) => {
      const key = shortDigest([agent.name, name, trigger.expression, trigger.timezone]);
      return { agent, trigger, name, key };
    }),
  );
}

/** Resolves to the schedule's new cursor, and to when it next needs a look. */
async function look(
  rt: Runtime,
  schedule: Schedule,
  cursor: number,
  now: number,
): Promise<{ cursor: number; next: number }> {
  const { slots } = schedule.trigger;
  const firstDue = slots.after(cursor) ?? Number.POSITIVE_INFINITY;
  if (firstDue > now) return { cursor, next: firstDue };
  const slot = Math.max(firstDue, slots.latest(now) ?? 0);
  const next = slots.after(slot) ?? Number.POSITIVE_INFINITY;
  if (await runSlot(rt, schedule, slot, firstDue)) return { cursor: slot, next };
  const waitMs = Math.min(Math.max(now - slot, RETRY_MS.min), RETRY_MS.max);
  return { cursor, next: Math.min(next, now + waitMs) };
}

interface Stored {
  cursors: Cursors;
  unchanged: Check;
}

async function readCursors({ store }: Runtime): Promise<Stored> {
  const key = keys.schedules;
  const [value] = (await store.read({ values: [key] })).values;
  if (!value) return { cursors: {}, unchanged: { is: "absent", key } };
  return { cursors: cursors.parse(JSON.parse(value)), unchanged: { is: "equal", key, value } };
}

/**
 * A process's first save drops the cursors that are not its own, so that a schedule that comes back later
 * is a new one. Later saves keep them: during a deploy, they belong to the other build.
 */
async function saveCursors(rt: Runtime, first: Stored, own: Cursors): Promise<void> {
  for (let stored = first; ; stored = await readCursors(rt)) {
    const merged = rt.schedulerMemory.cursors ? { ...stored.cursors } : {};
    for (const [key, cursor] of Object.entries(own)) merged[key] = Math.max(cursor, stored.cursors[key] ?? 0);
    if (shortDigest(merged) === shortDigest(stored.cursors)) return;
    const result = await rt.store.commit(
      newCommit([{ op: "set", key: keys.schedules, value: JSON.stringify(merged) }], [stored.unchanged]),
    );
    if (result === "applied") return;
  }
}
