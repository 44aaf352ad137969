import type { NewEntry } from "../run/entries.ts";
import { loadRun } from "../run/load.ts";
import type { Runtime } from "../runtime.ts";
import type { Blobs } from "../storage/blobs.ts";
import { keys, runOfBlob } from "../storage/keys.ts";
import { type Change, newCommit } from "../storage/store.ts";
import { HOUR } from "../util/duration.ts";
import { describeError } from "../util/text.ts";
import { redactBlob } from "./redact-blobs.ts";

/** Far longer than a request or a worker goes on trying its commit. */
export const STRAY_AFTER_MS = HOUR;

const note = (key: string, now: number): Change => ({
  op: "schedule",
  key: keys.strays,
  member: key,
  at: now + STRAY_AFTER_MS,
});
const dropNote = (key: string): Change => ({ op: "remove", key: keys.strays, member: key });

/**
 * For blobs that are stored ahead of the commit that gives them to a run. If that never comes, no run would expire or
 * redact them, so each is noted first.
 */
export const blobsAhead = ({ store, blobs, now }: Runtime): Blobs => ({
  ...blobs,
  async put(key, bytes) {
    await store.commit(newCommit([note(key, now())]));
    await blobs.put(key, bytes);
  },
});

/** For the commit that appends these entries to the run's journal. */
export const claimBlobs = (runId: string, entries: NewEntry[]): Change[] =>
  entries
    .filter((entry) => entry.type === "run.created" || entry.type === "event.received")
    .flatMap(({ input, changes }) => [input.stored, ...Object.values(changes?.files ?? {})])
    .flatMap((ref) => (ref && runOfBlob(ref.key) === runId ? [dropNote(ref.key)] : []));

/** One that can't be dealt with yet is noted anew, so that it holds up no other. */
export async function settleStray(rt: Runtime, key: string): Promise<void> {
  const isSettled = await deleteOrRedact(rt, key).catch((error: unknown) => {
    const fields = { runId: runOfBlob(key), cause: describeError(error) };
    rt.log("warn", "A blob that no run has claimed is left for now.", fields);
    return false;
  });
  await rt.store.commit(newCommit([isSettled ? dropNote(key) : note(key, rt.now())]));
}

/** An open run's seal will find the blob. That of an ended one may have missed it. */
async function deleteOrRedact(rt: Runtime, key: string): Promise<boolean> {
  const run = await loadRun(rt, runOfBlob(key));
  if (!run) await rt.blobs.delete(key);
  else if (run.ended && rt.app.redact) {
    if (!run.sealed) return false;
    await redactBlob(rt, rt.blobs, key);
  }
  return true;
}
