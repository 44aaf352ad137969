import { LRUCache } from "lru-cache";
import { keys } from "../storage/keys.ts";
import type { Store } from "../storage/store.ts";
import type { Redact } from "../util/cut.ts";
import { MB } from "../util/text.ts";
import { type Entry, parseEntry } from "./entries.ts";
import { apply, fold } from "./fold.ts";
import { slim } from "./slim.ts";
import type { RunState } from "./state.ts";

export const PAGE_ENTRIES = 100;
/** For loading a run. The store sends fewer if they are large. */
const LONG_PAGE_ENTRIES = 1000;
/** Enough for a short run in one round trip, and little to waste if a snapshot comes with it. */
const FIRST_PAGE_ENTRIES = 16;

/** What a run's `closed` key says. Once it is sealed, a journal in the store is only a part that is being brought back. */
export const ENDED = "ended";
export const SEALED = "sealed";

/** The stored side of a run, as of one moment. */
export interface Reading {
  /** The journal's lines, from the position that was asked for. None once the run is sealed. */
  lines: string[];
  length: number;
  closed: string | null;
  /** Who has paused the agent that was asked about. */
  paused?: string | null;
  holder: string | null;
  leased: boolean;
}

/** From "snapshot", the lines fold to the right state, but may lack text that compaction has dropped. */
export async function readRun(
  store: Store,
  runId: string,
  from: number | "snapshot" = "snapshot",
  /** For a worker of this agent, who needs no lines of a run that another holds. */
  worker?: string,
): Promise<Reading> {
  let lines: string[] = [];
  for (let wantsSnapshot = from === "snapshot"; ; wantsSnapshot = false) {
    const position = (from === "snapshot" ? 0 : from) + lines.length;
    const { values, lists } = await store.read({
      values: [
        keys.closed(runId),
        keys.holder(runId),
        keys.lease(runId),
        keys.paused(worker ?? ""),
        ...(wantsSnapshot ? [keys.snapshot(runId)] : []),
      ],
      lists: [
        {
          key: keys.journal(runId),
          from: position,
          limit: wantsSnapshot ? FIRST_PAGE_ENTRIES : LONG_PAGE_ENTRIES,
        },
      ],
    });
    const [closed = null, holder = null, lease, paused, snapshot] = values;
    const { length = 0, items = [] } = lists[0] ?? {};
    // Sealed between two pages: a part of a journal is of no use.
    if (length === 0 || closed === SEALED)
      return { lines: [], length: 0, closed, holder, leased: Boolean(lease) };
    if (lease && worker) return { lines: [], length, closed, paused, holder, leased: true };
    if (snapshot) {
      lines = snapshot.split("\n");
      continue;
    }
    lines.push(...items);
    if (position + items.length >= length)
      return { lines, length, closed, paused, holder, leased: Boolean(lease) };
  }
}

/** For each run, its journal's length and, read at the same moment, the value at `keyOf`. */
export async function readLengths(
  store: Store,
  runIds: string[],
  keyOf?: (runId: string) => string,
): Promise<{ length: number; value: string | null }[]> {
  if (runIds.length === 0) return [];
  const { values, lists } = await store.read({
    values: keyOf && runIds.map(keyOf),
    lists: runIds.map((runId) => ({ key: keys.journal(runId), from: 0, limit: 0 })),
  });
  return lists.map(({ length }, index) => ({ length, value: values[index] ?? null }));
}

/** The entries that are known to be stored. */
export class Journal {
  entries: Entry[] = [];
  /** Roughly the memory that they take. */
  size = 0;
  /** Whether the run's row says that it is running. */
  isListedAsRunning = false;

  add(lines: readonly string[], entries: readonly Entry[] = lines.map(parseEntry)): this {
    for (const entry of entries) this.entries.push(entry);
    for (const line of lines) this.size += line.length;
    return this;
  }

  /** Whether `entries` may lack text that the stored ones have. */
  get isSlim(): boolean {
    return this.entries.some(({ type }) => type === "context.compacted");
  }

  /** Lets go of what compaction has dropped, and returns what is left as a snapshot. */
  slim(redact: Redact): string {
    this.entries = slim(this.entries, redact);
    const snapshot = this.entries.map((entry) => JSON.stringify(entry)).join("\n");
    this.size = snapshot.length;
    return snapshot;
  }
}

export interface CachedRun {
  journal: Journal;
  state: RunState;
}

/** A run with further lines of its journal, or from its first. */
export function extend(known: CachedRun | undefined, lines: readonly string[]): CachedRun {
  const entries = lines.map(parseEntry);
  const journal = (known?.journal ?? new Journal()).add(lines, entries);
  if (!known) return { journal, state: fold(entries) };
  for (const entry of entries) apply(known.state, entry);
  return known;
}

const CACHE_SIZE = { worker: 24 * MB, node: 96 * MB };

/** Runs between two steps. A stale one does no harm: a step's first commit checks the journal's length. */
export type JournalCache = LRUCache<string, CachedRun>;

export const journalCache = (inWorker = false): JournalCache =>
  new LRUCache({
    max: 1000,
    maxSize: CACHE_SIZE[inWorker ? "worker" : "node"],
    sizeCalculation: ({ journal }) => journal.size,
  });
