import { viewIfKept } from "../run/load.ts";
import type { Runtime } from "../runtime.ts";
import type { Trigger } from "../triggers/trigger.ts";
import { Refusal } from "../util/refusal.ts";
import type { Thread } from "./thread.ts";

/**
 * Whether a token that may only start runs is reaching for someone else's. The latest run decides: whoever
 * started it has been told the history before it.
 */
export async function isOthersThread(rt: Runtime, trigger: Trigger, thread: Thread): Promise<boolean> {
  const token = "by" in trigger ? trigger.by : undefined;
  const latest = thread.openRun ?? thread.lastRun;
  if (token === undefined || rt.app.tokens[token]?.role !== "start" || !latest) return false;
  const run = await viewIfKept(rt, latest);
  return run ? run.startedBy !== token : Boolean(thread.history?.length);
}

export const othersThread = (): Refusal =>
  new Refusal(
    "forbidden",
    'Someone else started the latest run of this thread. Use another key, or a token with the role "operate".',
  );
