import { LRUCache } from "lru-cache";
import { keys } from "../storage/keys.ts";
import type { Store } from "../storage/store.ts";
import { MB } from "../util/text.ts";
import { type Entry, parseEntry } from "./entries.ts";
import type { RunState } from "./state.ts";

/** Keeps a reply well under the 10 MB that Upstash allows. */
const PAGE_ENTRIES = 100;

/** The stored side of a run, as of one moment. */
export interface Snapshot {
  /** The journal's lines, from the position that was asked for. None once the run is sealed. */
  lines: string[];
  length: number;
  /** Set once the run has ended. */
  summary: string | null;
  holder: string | null;
  leased: boolean;
}

export async function readRun(store: Store, runId: string, from = 0): Promise<Snapshot> {
  const lines: string[] = [];
  for (;;) {
    const position = from + lines.length;
    const { values, lists } = await store.read({
      values: [keys.summary(runId), keys.holder(runId), keys.lease(runId)],
      lists: [{ key: keys.journal(runId), from: position, limit: PAGE_ENTRIES }],
    });
    const [summary = null, holder = null, lease] = values;
    const { length = 0, items = [] } = lists[0] ?? {};
    // Sealed between two pages: a part of a journal is of no use.
    if (length === 0) return { lines: [], length, summary, holder, leased: false };
    lines.push(...items);
    if (position + items.length >= length) return { lines, length, summary, holder, leased: Boolean(lease) };
  }
}

/** The entries that are known to be stored. */
export class Journal {
  readonly entries: Entry[] = [];
  /** Roughly the memory that they take. */
  size = 0;

  add(lines: readonly string[], entries: readonly Entry[] = lines.map(parseEntry)): this {
    for (const entry of entries) this.entries.push(entry);
    for (const line of lines) this.size += line.length;
    return this;
  }
}

const CACHE_SIZE = 24 * MB;

/** Runs between two steps. A stale one does no harm: a step's first commit checks the journal's length. */
export type JournalCache = LRUCache<string, { journal: Journal; state: RunState }>;

export const journalCache = (): JournalCache =>
  new LRUCache({ max: 1000, maxSize: CACHE_SIZE, sizeCalculation: ({ journal }) => journal.size });
