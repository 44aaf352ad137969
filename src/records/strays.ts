import { loadRun } from "../run/load.ts";
import type { Runtime } from "../runtime.ts";
import type { Blobs } from "../storage/blobs.ts";
import { keys, runOfBlob } from "../storage/keys.ts";
import { newCommit } from "../storage/store.ts";
import { HOUR } from "../util/duration.ts";
import { redactBlob } from "./redact-blobs.ts";

/** Far longer than a request or a worker goes on trying its commit. */
const COMMIT_WITHIN_MS = HOUR;

/**
 * For blobs that are stored ahead of the commit that gives them to a run. If that never comes, no run would expire or
 * redact them, so each is noted first.
 */
export const blobsAhead = ({ store, blobs, now }: Runtime): Blobs => ({
  ...blobs,
  async put(key, bytes) {
    const at = now() + COMMIT_WITHIN_MS;
    await store.commit(newCommit([{ op: "schedule", key: keys.strays, member: key, at }]));
    await blobs.put(key, bytes);
  },
});

/** Deletes a noted blob that has no run, and redacts one that may have missed its run's seal. False if it is too early. */
export async function settleStray(rt: Runtime, key: string): Promise<boolean> {
  const run = await loadRun(rt, runOfBlob(key));
  if (!run) await rt.blobs.delete(key);
  else if (run.ended && rt.app.redact) {
    if (!run.sealed) return false;
    await redactBlob(rt, rt.blobs, key);
  }
  await rt.store.commit(newCommit([{ op: "remove", key: keys.strays, member: key }]));
  return true;
}
