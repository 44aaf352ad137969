import { dropStaleRows, markStale } from "../records/archive.ts";
import { countJob } from "../records/metrics.ts";
import { listRun, rowChanges } from "../records/row.ts";
import { clearJournal } from "../records/seal.ts";
import { loadWholeEntries, tracePages } from "../records/trace.ts";
import { dueAt, type RunRef, WAKE_PATIENCE_MS } from "../run/due.ts";
import { type NewEntry, stamp } from "../run/entries.ts";
import { apply, fold } from "../run/fold.ts";
import { ENDED, SEALED } from "../run/journal.ts";
import { getRun } from "../run/load.ts";
import type { RunState } from "../run/state.ts";
import { takeStep } from "../run/step.ts";
import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import { type Change, type Check, newCommit, StorageError } from "../storage/store.ts";
import { batchesOf } from "../util/batches.ts";
import { MINUTE } from "../util/duration.ts";
import { Refusal } from "../util/refusal.ts";
import { MB } from "../util/text.ts";
import { backoff, sleep } from "../util/time.ts";

const LOCK_MS = MINUTE;
/** About four seconds in all. */
const SEAL_POLLS = 12;

export const busy = (): Refusal =>
  new Refusal("unavailable", "The run is being changed, or its end is still being told. Try again.");

/** Commits only while this process has the sealed run to itself. */
export type Locked = (changes: Change[], checks?: Check[]) => Promise<void>;

/** Keeps others from reopening or erasing a sealed run. Resolves to nothing if it is not sealed, or is taken. */
export async function lockSealed({ store }: Runtime, runId: string): Promise<Locked | undefined> {
  const key = keys.lease(runId);
  const hold = { op: "set", key, value: crypto.randomUUID(), ttlMs: LOCK_MS } as const;
  const free = [key, keys.journal(runId), keys.sealing(runId)].map(
    (each): Check => ({ is: "absent", key: each }),
  );
  if ((await store.commit(newCommit([hold], free))) !== "applied") return undefined;
  return async (changes, checks = []) => {
    const commit = newCommit([hold, ...changes], [{ is: "equal", key, value: hold.value }, ...checks]);
    if ((await store.commit(commit)) !== "applied") throw busy();
  };
}

export const unlock = (runId: string): Change => ({ op: "delete", key: keys.lease(runId) });

/** Seals a run that has ended, or waits a little for the worker that is doing so. Resolves to whether it is sealed. */
export async function awaitSeal(rt: Runtime, run: RunRef): Promise<boolean> {
  for (let polls = 1; polls <= SEAL_POLLS; polls++) {
    const { values, lists } = await rt.store.read({
      values: [keys.sealing(run.runId), keys.closed(run.runId)],
      lists: [{ key: keys.journal(run.runId), from: 0, limit: 0 }],
    });
    const [isSealing, closed] = values;
    if (!isSealing && closed !== ENDED) return lists[0]?.length === 0;
    if (!isSealing) await takeStep(rt, run);
    if (isSealing || polls > 1) await sleep(backoff(polls, 10, 500));
  }
  return false;
}

/** Locks a job that has ended, for a person's request. */
export async function lockJob(rt: Runtime, runId: string): Promise<{ run: RunRef; commit: Locked }> {
  const { agent, endedAt, trigger } = await getRun(rt, runId);
  if (!endedAt) throw new Refusal("still_open", "This run has not ended. Wait for it, or cancel it.");
  if (trigger.kind === "parent")
    throw new Refusal("invalid_request", `This is a part of ${trigger.runId}. Use that run.`);
  const run = { runId, agent };
  const commit =
    (await lockSealed(rt, runId)) ?? (await awaitSeal(rt, run).then(() => lockSealed(rt, runId)));
  if (!commit) throw busy();
  return { run, commit };
}

interface Amendment {
  entry: NewEntry;
  changes?: Change[];
  checks?: Check[];
}

/**
 * Brings a sealed journal back to the store, and adds an entry in one commit with all that follows from it. The run
 * then goes on, or is sealed again, as any other.
 */
export async function reopenRun(
  rt: Runtime,
  runId: string,
  amend: (state: RunState) => Promise<Amendment>,
): Promise<void> {
  const { run, commit } = await lockJob(rt, runId);
  const [journal, closed] = [keys.journal(runId), keys.closed(runId)];
  try {
    const state = fold(await loadWholeEntries(rt, runId));
    const { entry, changes = [], checks } = await amend(state);
    // While it counts as sealed, the part that is back is read by nobody, and the sweep clears it after a crash.
    await commit([{ op: "set", key: closed, value: SEALED }, dueAt(run, rt.now() + 2 * LOCK_MS)]);
    for await (const lines of await tracePages(rt, runId))
      for (const items of batchesOf(lines, (line) => line.length, { chars: 2 * MB }))
        await commit([{ op: "append", key: journal, items }]);

    const uncounted = countJob(state, -1);
    const stamped = stamp(entry, rt.now());
    apply(state, stamped);
    const status: Change[] = state.ended
      ? [{ op: "set", key: closed, value: ENDED }]
      : [
          { op: "delete", key: closed },
          { op: "remove", key: keys.finished, member: runId },
        ];
    const records = [
      ...uncounted,
      ...countJob(state),
      listRun(runId),
      markStale(runId),
      ...rowChanges(rt, state),
    ];
    const append: Change = { op: "append", key: journal, items: [JSON.stringify(stamped)] };
    await commit(
      [append, ...status, ...records, ...changes, dueAt(run, rt.now() + WAKE_PATIENCE_MS), unlock(runId)],
      checks,
    );
  } catch (error) {
    await commit([...clearJournal(run), unlock(runId)]).catch(() => {});
    throw error;
  }
  // The entry is stored, so the request has succeeded. Housekeeping tries this again.
  await dropStaleRows(rt, [runId]).catch((error: unknown) => {
    if (!(error instanceof StorageError)) throw error;
  });
}

/** Adds a person's word to a run that stays ended. */
export async function amendRun(rt: Runtime, runId: string, entry: NewEntry): Promise<void> {
  let agent = "";
  await reopenRun(rt, runId, async ({ created }) => {
    agent = created.agent;
    return { entry };
  });
  await takeStep(rt, { runId, agent });
}
