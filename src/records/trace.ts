import { neverDue, type RunRef } from "../run/due.ts";
import { type Entry, parseEntry } from "../run/entries.ts";
import { fold } from "../run/fold.ts";
import { isRunId } from "../run/ids.ts";
import { PAGE_ENTRIES } from "../run/journal.ts";
import { loadRun, noSuchRun } from "../run/load.ts";
import { slim } from "../run/slim.ts";
import type { RunState } from "../run/state.ts";
import type { Runtime } from "../runtime.ts";
import { blobKeys, keys } from "../storage/keys.ts";
import { StorageError } from "../storage/store.ts";
import { utf8 } from "../util/text.ts";

/** A sealed trace is kept in parts of this many entries, so that a long one is never in memory whole. */
const PART_ENTRIES = 4 * PAGE_ENTRIES;

export const toJsonLines = (lines: readonly string[]): string => lines.map((line) => `${line}\n`).join("");

/**
 * Moves an ended run's journal to the blob store. The run stays due until that has worked. `known` spares
 * reading it back.
 */
export async function sealTrace(rt: Runtime, run: RunRef, known?: readonly string[]): Promise<void> {
  const { runId } = run;
  try {
    for (let from = 0; ; from += PART_ENTRIES) {
      const lines = known?.slice(from, from + PART_ENTRIES) ?? (await readPart(rt, runId, from));
      if (lines.length > 0)
        await rt.blobs.put(blobKeys.trace(runId, from / PART_ENTRIES), utf8(toJsonLines(lines)));
      if (lines.length < PART_ENTRIES) break;
    }
    const spent = [
      keys.journal(runId),
      keys.snapshot(runId),
      keys.rewakes(runId),
      keys.purseHeld(runId),
      keys.purseSpent(runId),
    ];
    await rt.store.commit({
      id: crypto.randomUUID(),
      checks: [],
      changes: [...spent.map((key) => ({ op: "delete", key }) as const), neverDue(run)],
    });
  } catch (error) {
    if (!(error instanceof StorageError)) throw error;
    rt.log("warn", "A trace is not sealed yet, and will be tried again.", {
      runId,
      agent: run.agent,
      cause: error.message,
    });
  }
}

/** Empty if another worker has sealed the run meanwhile. */
async function readPart({ store }: Runtime, runId: string, from: number): Promise<string[]> {
  const lines: string[] = [];
  for (;;) {
    const { lists } = await store.read({
      lists: [{ key: keys.journal(runId), from: from + lines.length, limit: PAGE_ENTRIES }],
    });
    const { length = 0, items = [] } = lists[0] ?? {};
    if (length === 0) return [];
    lines.push(...items);
    if (lines.length === PART_ENTRIES || from + lines.length >= length) return lines;
  }
}

export interface TracePage {
  /** One JSON text for each entry. */
  lines: string[];
  /** Whether more is stored already, and whether none ever will be. */
  more: boolean;
  ended: boolean;
}

/** Some of a run's entries from position `from`, wherever they are now. */
export async function readTrace(rt: Runtime, runId: string, from = 0): Promise<TracePage> {
  if (!isRunId(runId)) throw noSuchRun();
  const { values, lists } = await rt.store.read({
    values: [keys.summary(runId)],
    lists: [{ key: keys.journal(runId), from, limit: PAGE_ENTRIES }],
  });
  const { length = 0, items = [] } = lists[0] ?? {};
  const more = from + items.length < length;
  if (length > 0) return { lines: items, more, ended: !more && Boolean(values[0]) };
  if (!values[0]) throw noSuchRun();

  const part = await rt.blobs.get(blobKeys.trace(runId, Math.floor(from / PART_ENTRIES)));
  if (!part && from === 0) throw noSuchRun("This run's trace is no longer in the blob store.");
  const lines = part ? new TextDecoder().decode(part).split("\n").slice(0, -1) : [];
  return {
    lines: lines.slice(from % PART_ENTRIES),
    more: lines.length === PART_ENTRIES,
    ended: lines.length < PART_ENTRIES,
  };
}

/** The pages of a trace. It rejects at once, and not at the first page, if there is no such run. */
export async function tracePages(rt: Runtime, runId: string): Promise<AsyncIterable<string[]>> {
  let page = await readTrace(rt, runId);
  return (async function* () {
    for (let position = page.lines.length; ; position += page.lines.length) {
      yield page.lines;
      if (!page.more) return;
      page = await readTrace(rt, runId, position);
    }
  })();
}

/** A run's state, also after it has ended. */
export async function loadWholeState(rt: Runtime, runId: string): Promise<RunState> {
  const run = await loadRun(rt, runId);
  if (run && !run.ended) return run.state;
  let entries: Entry[] = [];
  for await (const lines of await tracePages(rt, runId))
    entries = slim([...entries, ...lines.map(parseEntry)]);
  return fold(entries);
}
