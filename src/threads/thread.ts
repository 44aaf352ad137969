import { z } from "zod";
import { marks } from "../run/changes.ts";
import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import type { Change, Check } from "../storage/store.ts";
import { DAY } from "../util/duration.ts";
import { shortDigest } from "../util/hash.ts";

const HISTORY_LASTS_MS = 90 * DAY;

/** An open run holds its thread, and carries the history in its own journal until it ends. */
const stored = z.object({
  openRun: z.string().optional(),
  lastRun: z.string().optional(),
  history: z.array(z.string()).optional(),
  marks: marks.optional(),
});

export interface Thread extends z.infer<typeof stored> {
  /** Fails once a run of the thread has begun or ended. */
  unchanged: Check;
}

export const threadKey = (agent: { name: string }, thread: string): string =>
  shortDigest([agent.name, thread]);

export async function readThread({ store }: Runtime, thread: string): Promise<Thread> {
  const key = keys.thread(thread);
  const [value] = (await store.read({ values: [key] })).values;
  if (!value) return { unchanged: { is: "absent", key } };
  return { ...stored.parse(JSON.parse(value)), unchanged: { is: "equal", key, value } };
}

export const holdThread = (thread: string, openRun: string): Change => ({
  op: "set",
  key: keys.thread(thread),
  value: JSON.stringify({ openRun }),
});

/** The history quotes runs, and so lasts no longer than they are kept. */
export const releaseThread = (
  { app }: Runtime,
  thread: string,
  left: Omit<Thread, "openRun" | "unchanged">,
): Change => ({
  op: "set",
  key: keys.thread(thread),
  value: JSON.stringify(left),
  ttlMs: Math.min(HISTORY_LASTS_MS, app.retention || HISTORY_LASTS_MS),
});
