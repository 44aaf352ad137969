import { z } from "zod";
import { type Marks, marks } from "../run/changes.ts";
import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import type { Change, Check } from "../storage/store.ts";
import { DAY } from "../util/duration.ts";

const HISTORY_LASTS_MS = 90 * DAY;

/** An open run holds its thread, and carries the history in its own journal until it ends. */
const stored = z.object({
  openRun: z.string().optional(),
  history: z.array(z.string()).optional(),
  marks: marks.optional(),
});

export interface Thread extends z.infer<typeof stored> {
  /** Fails once a run of the thread has begun or ended. */
  unchanged: Check;
}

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

export const releaseThread = (thread: string, history: string[], seen: Marks): Change => ({
  op: "set",
  key: keys.thread(thread),
  value: JSON.stringify({ history, marks: seen }),
  ttlMs: HISTORY_LASTS_MS,
});
