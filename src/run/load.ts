import type { FileRef } from "../files/ref.ts";
import { type RunView, viewOf } from "../records/view.ts";
import type { Runtime } from "../runtime.ts";
import { blobKeys, keys } from "../storage/keys.ts";
import { Refusal } from "../util/refusal.ts";
import { parseEntry } from "./entries.ts";
import { apply, fold } from "./fold.ts";
import { isRunId } from "./ids.ts";
import { PAGE_ENTRIES, readLengths, readRun } from "./journal.ts";
import { catchUp, Followed, type Follower } from "./read-cache.ts";
import type { RunState } from "./state.ts";

/** What is kept beside a sealed trace, so that a long one need not be read to show its run. */
export interface Summary {
  view: RunView;
  files: [string, FileRef][];
}

export type LoadedRun =
  ({ ended: true; sealed: boolean } & Summary) | { ended: false; state: RunState; length: number };

export const summaryOf = (state: RunState): Summary => ({ view: viewOf(state), files: [...state.files] });

export const noSuchRun = (message = "There is no run with this id."): Refusal =>
  new Refusal("not_found", message);

/** A snapshot leaves out what an agent's compactions have dropped, which the rest of its journal would bring. */
const FOLDING: Follower<RunState> = {
  add: apply,
  isTooFar: ({ flow }, entries) => !flow && entries > PAGE_ENTRIES,
  startsAnew: ({ type }) => type === "context.compacted",
};

async function readState({ store, states }: Runtime, runId: string): Promise<Followed<RunState> | undefined> {
  const known = await catchUp(store, states, runId, FOLDING);
  if (known) return known;
  const { lines } = await readRun(store, runId);
  if (lines.length === 0) return undefined;
  const read = new Followed(fold(lines.map(parseEntry))).count(lines);
  if (!read.view.ended) states.set(runId, read);
  return read;
}

/**
 * For readers outside the lease. They share an open run's `state`, which can move on while one of them awaits.
 * `length` does not, so a commit that checks it knows that it has not.
 */
export async function loadRun(rt: Runtime, runId: string): Promise<LoadedRun | undefined> {
  if (!isRunId(runId)) return undefined;
  const run = await readState(rt, runId);
  if (run?.view.ended) return { ended: true, sealed: false, ...summaryOf(run.view) };
  if (run) return { ended: false, state: run.view, length: run.length };
  const bytes = await rt.blobs.get(blobKeys.summary(runId));
  return bytes
    ? { ended: true, sealed: true, ...(JSON.parse(new TextDecoder().decode(bytes)) as Summary) }
    : undefined;
}

export async function viewIfKept(rt: Runtime, runId: string): Promise<RunView | undefined> {
  const run = await loadRun(rt, runId);
  return run && (run.ended ? run.view : viewOf(run.state));
}

export async function getRun(rt: Runtime, runId: string): Promise<RunView> {
  const view = await viewIfKept(rt, runId);
  if (!view) throw noSuchRun();
  return view;
}

/** For each run, whether it has ended or is gone. */
export async function haveEnded({ store }: Runtime, runIds: string[]): Promise<boolean[]> {
  return (await readLengths(store, runIds, keys.closed)).map(
    ({ length, value }) => Boolean(value) || !length,
  );
}
