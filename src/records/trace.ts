import { type Entry, parseEntry } from "../run/entries.ts";
import { fold } from "../run/fold.ts";
import { isRunId } from "../run/ids.ts";
import { PAGE_ENTRIES, SEALED } from "../run/journal.ts";
import { loadRun, noSuchRun } from "../run/load.ts";
import { slim } from "../run/slim.ts";
import type { RunState } from "../run/state.ts";
import type { Runtime } from "../runtime.ts";
import { blobKeys, keys } from "../storage/keys.ts";

/** A sealed trace is kept in parts of this many entries, so that a long one is never in memory whole. */
export const PART_ENTRIES = 4 * PAGE_ENTRIES;

export const toJsonLines = (lines: readonly string[]): string => lines.map((line) => `${line}\n`).join("");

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
    values: [keys.closed(runId)],
    lists: [{ key: keys.journal(runId), from, limit: PAGE_ENTRIES }],
  });
  const { length = 0, items = [] } = lists[0] ?? {};
  const more = from + items.length < length;
  if (length > 0 && values[0] !== SEALED) return { lines: items, more, ended: !more && Boolean(values[0]) };

  const part = await rt.blobs.get(blobKeys.trace(runId, Math.floor(from / PART_ENTRIES)));
  if (!part && from === 0) throw noSuchRun();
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
  return fold(await loadWholeEntries(rt, runId));
}

/** All of a run's entries, less the text that compaction has dropped. */
export async function loadWholeEntries(rt: Runtime, runId: string): Promise<Entry[]> {
  let entries: Entry[] = [];
  for await (const lines of await tracePages(rt, runId)) {
    const page = lines.map(parseEntry);
    entries.push(...page);
    if (page.some(({ type }) => type === "context.compacted")) entries = slim(entries);
  }
  return entries;
}
