import { claimBlobs } from "../records/strays.ts";
import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import type { Check } from "../storage/store.ts";
import { newCommit } from "../storage/store.ts";
import { dueAt, type RunRef, WAKE_PATIENCE_MS } from "./due.ts";
import { type Arrival, parseEntry, stamp } from "./entries.ts";
import { isRunId } from "./ids.ts";
import type { Effects } from "./lease.ts";

/** What a commit must change, and then signal, for an arrival to reach its run. */
export function arrivalEffects(rt: Runtime, { runId, agent }: RunRef, arrival: Arrival): Effects {
  const now = rt.now();
  return {
    changes: [
      { op: "append", key: keys.journal(runId), items: [JSON.stringify(stamp(arrival, now))] },
      dueAt({ runId, agent }, now + WAKE_PATIENCE_MS),
      ...claimBlobs(runId, [arrival]),
    ],
    signals: [{ kind: "run", runId, agent }],
  };
}

/** Makes the changes if `check` holds, and only then sends the signals. */
export async function commitIf(rt: Runtime, check: Check, ...effects: Effects[]): Promise<boolean> {
  const changes = effects.flatMap((each) => each.changes);
  if ((await rt.store.commit(newCommit(changes, [check]))) !== "applied") return false;
  await rt.signal(effects.flatMap((each) => each.signals));
  return true;
}

/**
 * For an arrival that is right in any state of an open run. It does not check the journal's length, so a
 * busy worker can't keep it out. Resolves to false if the run has ended, or there is none.
 */
export async function appendArrival(rt: Runtime, runId: string, arrival: Arrival): Promise<boolean> {
  if (!isRunId(runId)) return false;
  const { values, lists } = await rt.store.read({
    values: [keys.closed(runId)],
    lists: [{ key: keys.journal(runId), from: 0, limit: 1 }],
  });
  if (values[0]) return false;
  const [first] = (lists[0]?.items ?? []).map(parseEntry);
  if (first?.type !== "run.created") return false;
  return commitIf(rt, { is: "absent", key: keys.closed(runId) }, arrivalEffects(rt, first, arrival));
}
