import { changedFiles } from "../children/changed-files.ts";
import { isText, redactBytes } from "../files/redact-bytes.ts";
import type { FileRef } from "../files/ref.ts";
import type { Entry } from "../run/entries.ts";
import { loadRun, type Summary, viewIfKept } from "../run/load.ts";
import type { RunState } from "../run/state.ts";
import type { Runtime } from "../runtime.ts";
import type { Blobs } from "../storage/blobs.ts";
import { blobKeys, runOfBlob } from "../storage/keys.ts";
import { digestBytes } from "../util/hash.ts";
import { utf8 } from "../util/text.ts";
import { redactRecord } from "./redaction.ts";
import type { SealingClaim } from "./sealing-claim.ts";

/** A try can be cut short, as by a Worker's limit on calls. The next goes on from the last note. */
const NOTE_EVERY = 200;

/** Null for a blob that `redact` has left alone. */
type Redacted = Pick<FileRef, "sha256" | "bytes"> | null;

/** The blobs that a run's seal has been through, by their keys. */
async function readNote({ blobs }: Runtime, runId: string): Promise<Map<string, Redacted>> {
  const bytes = await blobs.get(blobKeys.redacted(runId));
  return new Map(bytes && (JSON.parse(new TextDecoder().decode(bytes)) as [string, Redacted][]));
}

/**
 * Puts an ended run's stored texts and text files through the app's `redact`, each in its place. Resolves to whether
 * that has changed any.
 */
export async function redactBlobs(
  rt: Runtime,
  claim: SealingClaim,
  state: RunState,
  entries: readonly Entry[],
): Promise<boolean> {
  const { runId } = state.created;
  const [texts, files] = await Promise.all([
    rt.blobs.list(blobKeys.storedTexts(runId)),
    filesToRedact(rt, state, entries),
  ]);
  if (texts.length + files.size === 0) return false;
  const done = await readNote(rt, runId);
  const left = [...texts, ...files].filter((key) => !done.has(key));
  for (const [index, key] of left.entries()) {
    await claim.renewIfOld();
    done.set(key, await redactBlob(rt, claim, key));
    if (index === left.length - 1 || done.size % NOTE_EVERY === 0)
      await claim.put(blobKeys.redacted(runId), utf8(JSON.stringify([...done])));
  }
  return [...done.values()].some(Boolean);
}

export async function redactBlob(rt: Runtime, writer: Pick<Blobs, "put">, key: string): Promise<Redacted> {
  const bytes = await rt.blobs.get(key);
  const isFile = key.startsWith(blobKeys.files(runOfBlob(key)));
  if (!bytes || (isFile && !isText(bytes))) return null;
  const safe = redactBytes(bytes, (text) => redactRecord(rt, text));
  if (safe !== bytes) await writer.put(key, safe);
  // A blob is named by what it first held, so this also knows of what an earlier try has changed.
  const sha256 = await digestBytes(new Uint8Array(safe));
  return sha256.startsWith(key.slice(key.lastIndexOf("/") + 1)) ? null : { sha256, bytes: safe.length };
}

/** Those that it wrote or that its children left, but for those that are its parent's to redact. */
async function filesToRedact(rt: Runtime, state: RunState, entries: readonly Entry[]): Promise<Set<string>> {
  const { runId, parent, changes } = state.created;
  const keysOf = (files: Record<string, FileRef | null> = {}): string[] =>
    Object.values(files).flatMap((ref) => ref?.key ?? []);
  const found = new Set([
    ...(await rt.blobs.list(blobKeys.files(runId))),
    ...entries.flatMap((entry) => (entry.type === "child.ended" ? keysOf(entry.changes.files) : [])),
  ]);
  for (const child of state.children) {
    const run = child.ended ? undefined : await loadRun(rt, child.runId);
    if (run?.ended) for (const [, { key }] of run.files) found.add(key);
  }
  if (parent) for (const key of [changes?.files, changedFiles(state)].flatMap(keysOf)) found.delete(key);
  return found;
}

/** An ended run's files, with the sizes and hashes that its own seal and those of the runs above it have left. */
export async function filesAsKept(rt: Runtime, { view, files }: Summary): Promise<Summary["files"]> {
  if (files.length === 0) return files;
  const done = await readNote(rt, view.id);
  const kept: Summary["files"] = files.map(([path, ref]) => [path, { ...ref, ...done.get(ref.key) }]);
  const parent = view.trigger.kind === "parent" && (await viewIfKept(rt, view.trigger.runId));
  return parent ? filesAsKept(rt, { view: parent, files: kept }) : kept;
}
