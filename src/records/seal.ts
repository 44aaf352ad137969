import { dueAt, neverDue } from "../run/due.ts";
import { type Entry, parseEntry } from "../run/entries.ts";
import { FORMAT_VERSION } from "../run/entry-parts.ts";
import { fold } from "../run/fold.ts";
import { ENDED, type Journal, PAGE_ENTRIES, SEALED } from "../run/journal.ts";
import { haveEnded, type Summary, summaryOf } from "../run/load.ts";
import type { RunState } from "../run/state.ts";
import type { Runtime } from "../runtime.ts";
import { blobKeys, keys } from "../storage/keys.ts";
import { type Change, type Check, newCommit, StorageError } from "../storage/store.ts";
import { MINUTE } from "../util/duration.ts";
import { utf8 } from "../util/text.ts";
import { redactBlobs } from "./redact-blobs.ts";
import { entryRedactor } from "./redaction.ts";
import { CLAIM_MS, SealingClaim } from "./sealing-claim.ts";
import { PART_ENTRIES, toJsonLines } from "./trace.ts";

/** Long enough that whoever saw the run open, and is about to add to it, still finds it closed. */
const MARK_LASTS_MS = 15 * MINUTE;

/** What leaves nothing of a run's journal in the store. */
export const clearJournal = (run: { runId: string; agent: string }): Change[] => [
  ...[keys.journal, keys.snapshot, keys.rewakes, keys.purseHeld, keys.purseSpent].map(
    (key): Change => ({ op: "delete", key: key(run.runId) }),
  ),
  { op: "set", key: keys.closed(run.runId), value: SEALED, ttlMs: MARK_LASTS_MS },
  neverDue(run),
];

/**
 * Moves an ended run's journal to the blob store. The run stays due until that has worked. `held` is for the
 * worker that ended it, whose last commit took that claim.
 */
export async function sealTrace(
  rt: Runtime,
  journal: Journal,
  state: RunState,
  held?: SealingClaim,
): Promise<void> {
  const { runId } = state.created;
  const claim = held ?? new SealingClaim(rt, runId);
  const unchanged: Check[] = [
    { is: "equal", key: keys.closed(runId), value: ENDED },
    { is: "length", key: keys.journal(runId), length: journal.entries.length },
  ];
  const commit = async (changes: Change[], checks: Check[] = []): Promise<boolean> =>
    (await rt.store.commit(newCommit(changes, [...unchanged, ...checks]))) === "applied";
  try {
    if (!held && !(await commit([claim.hold], [{ is: "absent", key: keys.sealing(runId) }]))) {
      // The worker that has the claim may have died.
      await commit([dueAt(state.created, rt.now() + CLAIM_MS)]);
      return;
    }
    // If a write fails, the claim is left to run out: that write may still land.
    const isWritten = await writeRecords(rt, claim, journal, state);
    if (isWritten && (await commit([...clearJournal(state.created), claim.drop], [claim.isHeld]))) return;
    await claim.release();
  } catch (error) {
    if (!(error instanceof StorageError)) throw error;
    rt.log("warn", "A trace is not sealed yet, and will be tried again.", { runId, cause: error.message });
  }
}

/** Resolves to false if it is too early, or another worker has sealed the run meanwhile. */
async function writeRecords(
  rt: Runtime,
  claim: SealingClaim,
  journal: Journal,
  state: RunState,
): Promise<boolean> {
  const { runId } = state.created;
  if (rt.app.redact && (await hasOpenChild(rt, state))) return false;
  const hasRedactedBlobs = Boolean(rt.app.redact) && (await redactBlobs(rt, claim, state, journal.entries));
  const kept = rt.app.redact ? fold(journal.entries.map(entryRedactor(rt))) : state;
  const summary: Summary & { v: number } = { v: FORMAT_VERSION, ...summaryOf(kept) };
  const writes = [
    writeTrace(rt, claim, runId, journal, hasRedactedBlobs),
    claim.put(blobKeys.summary(runId), utf8(JSON.stringify(summary))),
  ] as const;
  await Promise.allSettled(writes);
  return (await Promise.all(writes))[0];
}

/** A run that fails can leave a child in the middle of a call, which may yet read its files. */
async function hasOpenChild(rt: Runtime, { children }: RunState): Promise<boolean> {
  const unheard = children.flatMap(({ runId, ended }) => (ended ? [] : [runId]));
  return unheard.length > 0 && (await haveEnded(rt, unheard)).includes(false);
}

async function writeTrace(
  rt: Runtime,
  claim: SealingClaim,
  runId: string,
  journal: Journal,
  hasRedactedBlobs: boolean,
): Promise<boolean> {
  const { length } = journal.entries;
  const { isSlim } = journal;
  const redactEntry = entryRedactor(rt);
  let wasRedacted = hasRedactedBlobs;
  for (let from = 0; from < length; from += PART_ENTRIES) {
    const size = Math.min(PART_ENTRIES, length - from);
    const entries = isSlim ? await readPart(rt, runId, from, size) : journal.entries.slice(from, from + size);
    if (entries.length < size) return false;
    const lines = entries.map((entry) => {
      const kept = rt.app.redact ? ifChanged(entry, redactEntry(entry)) : entry;
      wasRedacted ||= kept !== entry;
      return JSON.stringify(wasRedacted && kept.type === "run.ended" ? { ...kept, redacted: true } : kept);
    });
    await claim.put(blobKeys.trace(runId, from / PART_ENTRIES), utf8(toJsonLines(lines)));
  }
  return true;
}

/** An entry that `redact` leaves alone keeps the provider's own copy of its reply, which `safe` lacks. */
function ifChanged(entry: Entry, safe: Entry): Entry {
  const withoutNative = (each: Entry): string =>
    JSON.stringify(each, (key, value) => (key === "native" ? undefined : value));
  return withoutNative(safe) === withoutNative(entry) ? entry : safe;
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
