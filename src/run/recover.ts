import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import type { Change } from "../storage/store.ts";
import { newCommit } from "../storage/store.ts";
import { MINUTE } from "../util/duration.ts";
import { parseDueMember } from "./due.ts";

/** Further ahead than a lease, a sweep or a claimed notice ever schedules the next look. */
const IN_PROGRESS_MS = MINUTE;

/**
 * Makes all that the last process was working on due now, without waiting for its leases to run out.
 * Only for a store that no other process can have open.
 */
export async function recoverAfterRestart({ store, now }: Runtime): Promise<void> {
  const locks = {
    [keys.dueRuns]: (member: string) => keys.lease(parseDueMember(member).runId),
    [keys.dueNotices]: keys.noticeClaim,
  };
  for (const [key, lockOf] of Object.entries(locks)) {
    const due = await store.due(key, now() + IN_PROGRESS_MS, Number.MAX_SAFE_INTEGER);
    const changes = due.flatMap(({ member, at }): Change[] => [
      { op: "delete", key: lockOf(member) },
      { op: "postpone", key, member, from: at, to: Math.min(at, now()) },
    ]);
    if (changes.length > 0) await store.commit(newCommit(changes));
  }
}
