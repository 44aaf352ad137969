import { neverDue, type RunRef } from "../run/due.ts";
import { isRunId } from "../run/ids.ts";
import { readRun } from "../run/journal.ts";
import { noSuchRun } from "../run/load.ts";
import type { Runtime } from "../runtime.ts";
import { blobKeys, keys } from "../storage/keys.ts";
import { StorageError } from "../storage/store.ts";
import { announceFinish } from "../triggers/events/finished.ts";
import { utf8 } from "../util/text.ts";

export const toJsonLines = (lines: readonly string[]): string => lines.map((line) => `${line}\n`).join("");

/** Announces a run's end, and moves its journal to the blob store. The run stays due until both have worked. */
export async function sealTrace(rt: Runtime, run: RunRef, lines: readonly string[]): Promise<void> {
  try {
    if (!(await announceFinish(rt, lines))) return;
    await rt.blobs.put(blobKeys.trace(run.runId), utf8(toJsonLines(lines)));
    await rt.store.commit({
      id: crypto.randomUUID(),
      checks: [],
      changes: [
        { op: "delete", key: keys.journal(run.runId) },
        { op: "delete", key: keys.rewakes(run.runId) },
        neverDue(run),
      ],
    });
  } catch (error) {
    if (!(error instanceof StorageError)) throw error;
    rt.log("warn", "A trace is not sealed yet, and will be tried again.", {
      runId: run.runId,
      cause: error.message,
    });
  }
}

/** A run's entries from position `from`, one JSON text each, wherever they are now. */
export async function readTrace(
  rt: Runtime,
  runId: string,
  from = 0,
): Promise<{ lines: string[]; ended: boolean }> {
  if (!isRunId(runId)) throw noSuchRun();
  const { lines, length, summary } = await readRun(rt.store, runId, from);
  if (length > 0) return { lines, ended: summary !== null };
  if (!summary) throw noSuchRun();
  const sealed = await rt.blobs.get(blobKeys.trace(runId));
  if (!sealed) throw noSuchRun("This run's trace is no longer in the blob store.");
  return { lines: new TextDecoder().decode(sealed).split("\n").slice(from, -1), ended: true };
}
