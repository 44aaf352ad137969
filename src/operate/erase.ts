import type { Actor } from "../people/tokens.ts";
import { dropFromArchive } from "../records/archive.ts";
import { actionChange, recordAction } from "../records/audit.ts";
import { unlistRun } from "../records/row.ts";
import { findRuns } from "../records/search.ts";
import { loadRun } from "../run/load.ts";
import { takeStep } from "../run/step.ts";
import type { ReadyAgent, Runtime } from "../runtime.ts";
import { blobKeys, keys } from "../storage/keys.ts";
import { newCommit } from "../storage/store.ts";
import { readThread, threadKey } from "../threads/thread.ts";
import { Refusal } from "../util/refusal.ts";
import { type Locked, lockJob, lockSealed, unlock } from "./reopen.ts";

/** Deletes what the blob store has of a sealed run and its children. Resolves to false if one of those is still open. */
async function deleteFamily(rt: Runtime, runId: string): Promise<boolean> {
  const run = await loadRun(rt, runId);
  if (run && !run.ended) return false;
  if (run && !run.sealed) await takeStep(rt, { runId, agent: run.view.agent });
  // They go first, so that after a crash they can still be found.
  for (const { id } of run?.view.children ?? []) if (!(await deleteFamily(rt, id))) return false;
  await rt.blobs.deleteFolder(blobKeys.run(runId));
  return true;
}

async function erase(rt: Runtime, runId: string, commit: Locked): Promise<boolean> {
  const isGone = await deleteFamily(rt, runId);
  await commit([...(isGone ? unlistRun(runId) : []), unlock(runId)]);
  return isGone;
}

/** For retention. Resolves to false if the run must stay for now. Its row in a page is left to the caller. */
export async function expireRun(rt: Runtime, runId: string): Promise<boolean> {
  const commit = await lockSealed(rt, runId);
  return commit !== undefined && erase(rt, runId, commit);
}

export async function eraseRun(rt: Runtime, actor: Actor, runId: string): Promise<string> {
  const run = await loadRun(rt, runId);
  await eraseJobs(rt, actor, [runId], run?.ended ? run.view.thread : undefined);
  return runId;
}

export async function eraseThread(
  rt: Runtime,
  actor: Actor,
  agent: ReadyAgent,
  key: string,
): Promise<string[]> {
  const thread = threadKey(agent, key);
  const { openRun } = await readThread(rt, thread);
  if (openRun)
    throw new Refusal("still_open", `The thread's run ${openRun} has not ended. Wait for it, or cancel it.`);
  const { items } = await findRuns(rt, { thread, limit: Number.POSITIVE_INFINITY });
  const ids = items.map(({ id }) => id);
  await eraseJobs(rt, actor, ids, thread);
  await recordAction(rt, actor, "erase thread", `${agent.name} ${thread}`);
  return ids;
}

async function eraseJobs(
  rt: Runtime,
  actor: Actor,
  runIds: string[],
  thread: string | undefined,
): Promise<void> {
  for (const runId of runIds) {
    const { commit } = await lockJob(rt, runId);
    // As if it had expired, so that housekeeping finishes what a crash leaves.
    await commit([
      { op: "schedule", key: keys.finished, member: runId, at: 0 },
      actionChange(rt, actor, "erase", runId),
    ]);
    await dropFromArchive(rt, [runId]);
    if (!(await erase(rt, runId, commit)))
      throw new Refusal("still_open", `A child of ${runId} has not ended. The run is erased once it has.`);
  }
  if (thread) await forgetHistory(rt, thread);
}

/** A thread's history quotes its runs. While one is open, that run has it. */
async function forgetHistory(rt: Runtime, thread: string): Promise<void> {
  const { openRun, unchanged } = await readThread(rt, thread);
  if (!openRun) await rt.store.commit(newCommit([{ op: "delete", key: keys.thread(thread) }], [unchanged]));
}
