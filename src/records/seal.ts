import { dueAt, neverDue } from "../run/due.ts";
import { type Entry, parseEntry } from "../run/entries.ts";
import { FORMAT_VERSION } from "../run/entry-parts.ts";
import { fold } from "../run/fold.ts";
import { ENDED, type Journal, PAGE_ENTRIES, SEALED } from "../run/journal.ts";
import { type Summary, summaryOf } from "../run/load.ts";
import type { RunState } from "../run/state.ts";
import type { Runtime } from "../runtime.ts";
import { blobKeys, keys } from "../storage/keys.ts";
import { type Change, type Check, newCommit, StorageError } from "../storage/store.ts";
import { MINUTE, SECOND } from "../util/duration.ts";
import { utf8 } from "../util/text.ts";
import { entryRedactor, redactRecord } from "./redaction.ts";
import { PART_ENTRIES, toJsonLines } from "./trace.ts";

/** Long enough that whoever saw the run open, and is about to add to it, still finds it closed. */
const MARK_LASTS_MS = 15 * MINUTE;
const CLAIM_MS = 30 * SECOND;

/** Keeps a run from being reopened or erased while its trace is written, which would undo either. */
export const claimSealing = (runId: string): Change => ({
  op: "set",
  key: keys.sealing(runId),
  value: "1",
  ttlMs: CLAIM_MS,
});

export const releaseSealing = (runId: string): Change => ({ op: "delete", key: keys.sealing(runId) });

/** What leaves nothing of a run's journal in the store. */
export const clearJournal = (run: { runId: string; agent: string }): Change[] => [
  ...[keys.journal, keys.snapshot, keys.rewakes, keys.purseHeld, keys.purseSpent].map(
    (key): Change => ({ op: "delete", key: key(run.runId) }),
  ),
  { op: "set", key: keys.closed(run.runId), value: SEALED, ttlMs: MARK_LASTS_MS },
  neverDue(run),
];

/**
 * Moves an ended run's journal to the blob store. The run stays due until that has worked. `isClaimed` is for the
 * worker that ended it, whose last commit had `claimSealing`.
 */
export async function sealTrace(
  rt: Runtime,
  journal: Journal,
  state: RunState,
  isClaimed: boolean,
): Promise<void> {
  const { runId } = state.created;
  const key = keys.sealing(runId);
  const release = releaseSealing(runId);
  const unchanged: Check[] = [
    { is: "equal", key: keys.closed(runId), value: ENDED },
    { is: "length", key: keys.journal(runId), length: journal.entries.length },
  ];
  const commit = async (changes: Change[], checks?: Check[]): Promise<boolean> =>
    (await rt.store.commit(newCommit(changes, checks))) === "applied";
  try {
    if (!isClaimed && !(await commit([claimSealing(runId)], [{ is: "absent", key }, ...unchanged]))) {
      // The worker that has the claim may have died.
      await commit([dueAt(state.created, rt.now() + CLAIM_MS)], unchanged);
      return;
    }
    const writes = [writeTrace(rt, runId, journal), writeSummary(rt, journal, state)] as const;
    const [trace, summary] = await Promise.allSettled(writes);
    const isWritten = trace.status === "fulfilled" && trace.value && summary.status === "fulfilled";
    if (isWritten && (await commit([...clearJournal(state.created), release], unchanged))) return;
    await commit([release]);
    await Promise.all(writes);
  } catch (error) {
    if (!(error instanceof StorageError)) throw error;
    rt.log("warn", "A trace is not sealed yet, and will be tried again.", { runId, cause: error.message });
  }
}

async function writeSummary(rt: Runtime, { entries }: Journal, state: RunState): Promise<void> {
  const kept = rt.app.redact ? fold(entries.map(entryRedactor(rt))) : state;
  const summary: Summary & { v: number } = { v: FORMAT_VERSION, ...summaryOf(kept) };
  await rt.blobs.put(blobKeys.summary(state.created.runId), utf8(JSON.stringify(summary)));
}

/** Resolves to false if another worker has sealed the run meanwhile. */
async function writeTrace(rt: Runtime, runId: string, journal: Journal): Promise<boolean> {
  const { length } = journal.entries;
  const { isSlim } = journal;
  const redactEntry = entryRedactor(rt);
  let wasRedacted = false;
  for (let from = 0; from < length; from += PART_ENTRIES) {
    if (from > 0) await rt.store.commit(newCommit([claimSealing(runId)]));
    const size = Math.min(PART_ENTRIES, length - from);
    const entries = isSlim ? await readPart(rt, runId, from, size) : journal.entries.slice(from, from + size);
    if (entries.length < size) return false;
    const lines: string[] = [];
    for (const entry of entries) {
      const kept = rt.app.redact ? await redactWhole(rt, entry, redactEntry(entry)) : undefined;
      wasRedacted ||= kept?.hasChanged ?? false;
      const marked = wasRedacted && entry.type === "run.ended" ? { redacted: true } : undefined;
      lines.push(JSON.stringify(kept ? { ...kept.entry, ...marked } : entry));
    }
    await rt.blobs.put(blobKeys.trace(runId, from / PART_ENTRIES), utf8(toJsonLines(lines)));
  }
  return true;
}

/** Chooses between an entry and its `safe` form, and redacts any text of it that is in the blob store. */
async function redactWhole(
  rt: Runtime,
  entry: Entry,
  safe: Entry,
): Promise<{ entry: Entry; hasChanged: boolean }> {
  const withoutNative = (each: Entry): string =>
    JSON.stringify(each, (key, value) => (key === "native" ? undefined : value));
  let hasChanged = withoutNative(safe) !== withoutNative(entry);
  const stored = storedIn(entry);
  const bytes = stored && (await rt.blobs.get(stored));
  if (stored && bytes) {
    const text = new TextDecoder().decode(bytes);
    const redacted = redactRecord(rt, text);
    // A seal that is tried again finds nothing left to change, and must still know that it was.
    const mark = `${stored}.redacted`;
    if (redacted !== text) {
      await rt.blobs.put(mark, utf8("1"));
      await rt.blobs.put(stored, utf8(redacted));
    }
    hasChanged ||= redacted !== text || (await rt.blobs.get(mark)) !== null;
  }
  return { entry: hasChanged ? safe : entry, hasChanged };
}

function storedIn(entry: Entry): string | undefined {
  if (entry.type === "run.created" || entry.type === "event.received") return entry.input.stored?.key;
  return entry.type === "call.finished" || entry.type === "call.landed"
    ? entry.result.stored?.key
    : undefined;
}

async function readPart({ store }: Runtime, runId: string, from: number, size: number): Promise<Entry[]> {
  const entries: Entry[] = [];
  while (entries.length < size) {
    const limit = Math.min(PAGE_ENTRIES, size - entries.length);
    const { lists } = await store.read({
      lists: [{ key: keys.journal(runId), from: from + entries.length, limit }],
    });
    const { items = [] } = lists[0] ?? {};
    if (items.length === 0) break;
    entries.push(...items.map(parseEntry));
  }
  return entries;
}
