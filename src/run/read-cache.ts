import { LRUCache } from "lru-cache";
import { keys } from "../storage/keys.ts";
import type { Store } from "../storage/store.ts";
import { MB } from "../util/text.ts";
import { type Entry, parseEntry } from "./entries.ts";
import { readRun } from "./journal.ts";

/** What readers have made of the first `length` entries of a journal. */
export class Followed<View> {
  length = 0;
  lastLine = "";
  /** Roughly the memory that it takes. */
  size = 0;
  readonly view: View;

  constructor(view: View) {
    this.view = view;
  }

  count(lines: readonly string[]): this {
    this.length += lines.length;
    this.lastLine = lines.at(-1) ?? this.lastLine;
    for (const line of lines) this.size += line.length;
    return this;
  }
}

/** Open runs, as readers outside the lease last saw them. Unlike a worker's cache, it has only what is stored. */
export type ReadCache<View> = LRUCache<string, Followed<View>>;

export const readCache = <View>(inWorker = false): ReadCache<View> =>
  new LRUCache({ max: 500, maxSize: (inWorker ? 4 : 48) * MB, sizeCalculation: ({ size }) => size });

export interface Follower<View> {
  add(view: View, entry: Entry): void;
  /** Whether to start again in place of reading this many entries, or of adding this one. */
  isTooFar?(view: View, entries: number): boolean;
  startsAnew?(entry: Entry): boolean;
}

/** Brings a cached view up to its journal, in place. Resolves to nothing, and forgets it, if it must be made anew. */
export async function catchUp<View>(
  store: Store,
  cache: ReadCache<View>,
  runId: string,
  { add, isTooFar, startsAnew }: Follower<View>,
): Promise<Followed<View> | undefined> {
  const known = cache.get(runId);
  if (!known) return undefined;
  const { length: from, lastLine, view } = known;
  const { values, lists } = await store.read({
    values: [keys.closed(runId)],
    lists: [{ key: keys.journal(runId), from: from - 1, limit: 1 }],
  });
  const { length = 0, items = [] } = lists[0] ?? {};
  const isUsable = !values[0] && !isTooFar?.(view, length - from);
  const tail = !isUsable ? [] : length > from ? (await readRun(store, runId, from - 1)).lines : items;
  if (cache.peek(runId) !== known) return undefined;
  // Out first, so that it is weighed again, and is gone if an entry throws.
  cache.delete(runId);
  // A store that has lost entries, as in a failover, may have others in their place.
  if (tail[0] !== lastLine) return undefined;

  // Another reader may have added some of them meanwhile.
  const lines = tail.slice(1 + known.length - from);
  const entries = lines.map(parseEntry);
  // A run that was sealed comes back redacted.
  if (entries.some((entry) => entry.type === "run.ended" || startsAnew?.(entry))) return undefined;
  for (const entry of entries) add(view, entry);
  cache.set(runId, known.count(lines));
  return known;
}
