import type { FileRef } from "../files/ref.ts";
import { type RunView, viewOf } from "../records/view.ts";
import type { Runtime } from "../runtime.ts";
import { Refusal } from "../util/refusal.ts";
import { parseEntry } from "./entries.ts";
import { fold } from "./fold.ts";
import { isRunId } from "./ids.ts";
import { readRun } from "./journal.ts";
import type { RunState } from "./state.ts";

interface Summary {
  view: RunView;
  files: [string, FileRef][];
}

export type LoadedRun = ({ ended: true } & Summary) | { ended: false; state: RunState; length: number };

export const noSuchRun = (message = "There is no run with this id."): Refusal =>
  new Refusal("not_found", message);

/** For readers outside the lease. */
export async function loadRun({ store }: Runtime, runId: string): Promise<LoadedRun | undefined> {
  if (!isRunId(runId)) return undefined;
  const { lines, summary } = await readRun(store, runId);
  if (summary) return { ended: true, ...(JSON.parse(summary) as Summary) };
  return lines.length > 0
    ? { ended: false, state: fold(lines.map(parseEntry)), length: lines.length }
    : undefined;
}

export async function getRun(rt: Runtime, runId: string): Promise<RunView> {
  const run = await loadRun(rt, runId);
  if (!run) throw noSuchRun();
  return run.ended ? run.view : viewOf(run.state);
}
