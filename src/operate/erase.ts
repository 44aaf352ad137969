import type { Actor } from "../people/tokens.ts";
import { dropStaleRows, markStale } from "../records/archive.ts";
import { actionChange, recordAction } from "../records/audit.ts";
import { type RunRow, unlistRun } from "../records/row.ts";
import { findRuns } from "../records/search.ts";
import type { RunView } from "../records/view.ts";
import { loadRun } from "../run/load.ts";
import type { ReadyAgent, Runtime } from "../runtime.ts";
import { blobKeys, keys } from "../storage/keys.ts";
import { type Change, type Check, newCommit } from "../storage/store.ts";
import { readThread, releaseThread, threadKey } from "../threads/thread.ts";
import { DAY, MINUTE } from "../util/duration.ts";
import { Refusal } from "../util/refusal.ts";
import { awaitSeal, busy, type Locked, lockJob, lockSealed, unlock } from "./reopen.ts";

const LATE_WRITES_MS = 15 * MINUTE;

/**
 * Deletes what the blob store has of a sealed run and its children. Resolves to false if one of those is still open.
 * `isEarly` is for a run whose retention is not over, and to which a write may still be on its way.
 */
async function deleteFamily(rt: Runtime, runId: string, isEarly: boolean): Promise<boolean> {
  const run = await loadRun(rt, runId);
  if (run && !run.ended) return false;
  if (run && !run.sealed && !(await awaitSeal(rt, { runId, agent: run.view.agent }))) return false;
  // They go first, so that after a crash they can still be found.
  for (const { id } of run?.view.children ?? []) if (!(await deleteFamily(rt, id, isEarly))) return false;
  if (isEarly) await rt.store.commit(newCommit(markErased(rt, runId)));
  await rt.blobs.deleteFolder(blobKeys.run(runId));
  return true;
}

const markErased = (rt: Runtime, runId: string): Change[] => [
  { op: "set", key: keys.erased(runId), value: "1", ttlMs: DAY },
  { op: "schedule", key: keys.erasedRuns, member: runId, at: rt.now() + LATE_WRITES_MS },
];

/** Deletes what a write that was given up, or a tool's late reply, has left of an erased run. */
export async function deleteLateWrites({ store, blobs }: Runtime, runId: string): Promise<void> {
  await blobs.deleteFolder(blobKeys.run(runId));
  await store.commit(newCommit([{ op: "remove", key: keys.erasedRuns, member: runId }]));
}

async function erase(rt: Runtime, runId: string, commit: Locked, isEarly: boolean): Promise<boolean> {
  const isGone = await deleteFamily(rt, runId, isEarly);
  await commit([...(isGone ? unlistRun(runId) : []), unlock(runId)]);
  return isGone;
}

/** For retention. Resolves to false if the run must stay for now. Its row in a page is left to the caller. */
export async function expireRun(rt: Runtime, runId: string, cutOff: number): Promise<boolean> {
  const commit = await lockSealed(rt, runId);
  if (!commit) return false;
  // It may have been continued, and have ended anew, since it was found.
  const [row] = (await rt.store.read({ values: [keys.row(runId)] })).values;
  if (!row || Date.parse((JSON.parse(row) as RunRow).endedAt ?? "") <= cutOff)
    return erase(rt, runId, commit, false);
  await commit([unlock(runId)]);
  return false;
}

export async function eraseRun(rt: Runtime, actor: Actor, runId: string): Promise<string> {
  const run = await loadRun(rt, runId);
  await eraseJob(rt, actor, runId, run?.ended ? await forgetHistory(rt, run.view) : undefined);
  return runId;
}

export async function eraseThread(
  rt: Runtime,
  actor: Actor,
  agent: ReadyAgent,
  key: string,
): Promise<string[]> {
  const thread = threadKey(agent, key);
  const { openRun, unchanged } = await readThread(rt, thread);
  if (openRun) throw threadIsOpen(openRun);
  // First, so that a run that starts meanwhile is not given the history.
  const forgetting = newCommit([{ op: "delete", key: keys.thread(thread) }], [unchanged]);
  if ((await rt.store.commit(forgetting)) !== "applied") throw busy();
  const { items } = await findRuns(rt, { thread, limit: Number.POSITIVE_INFINITY });
  for (const { id } of items) await eraseJob(rt, actor, id);
  await recordAction(rt, actor, "erase thread", `${agent.name} ${thread}`);
  return items.map(({ id }) => id);
}

const threadIsOpen = (openRun: string): Refusal =>
  new Refusal("still_open", `The thread's run ${openRun} has not ended. Wait for it, or cancel it.`);

interface Forgetting {
  changes: Change[];
  checks: Check[];
}

/** A thread's history quotes its runs. An open run carries it, and would hand it on. */
async function forgetHistory(rt: Runtime, { thread, trigger }: RunView): Promise<Forgetting | undefined> {
  if (!thread) return undefined;
  const { openRun, lastRun, unchanged } = await readThread(rt, thread);
  // A schedule's run is given no history.
  if (openRun && trigger.kind === "cron") return undefined;
  if (openRun) throw threadIsOpen(openRun);
  // `lastRun` stays, since it keeps an earlier run from being continued.
  return { changes: lastRun ? [releaseThread(rt, thread, { lastRun })] : [], checks: [unchanged] };
}

async function eraseJob(rt: Runtime, actor: Actor, runId: string, history?: Forgetting): Promise<void> {
  const { commit } = await lockJob(rt, runId);
  // As if it had expired, so that housekeeping finishes what a crash leaves.
  const changes: Change[] = [
    ...unlistRun(runId),
    { op: "schedule", key: keys.finished, member: runId, at: 0 },
    markStale(runId),
    actionChange(rt, actor, "erase", runId),
    ...(history?.changes ?? []),
  ];
  await commit(changes, history?.checks).catch(async (error: unknown) => {
    await commit([unlock(runId)]);
    throw error;
  });
  const isGone = await erase(rt, runId, commit, true);
  await dropStaleRows(rt, [runId]);
  if (!isGone)
    throw new Refusal("still_open", `A child of ${runId} has not ended. The run is erased once it has.`);
}
