import { changedFiles } from "../children/changed-files.ts";
import { type FileRef, isBinary, mediaTypeOf } from "../files/ref.ts";
import type { Entry } from "../run/entries.ts";
import { haveEnded } from "../run/load.ts";
import type { RunState } from "../run/state.ts";
import type { Runtime } from "../runtime.ts";
import { blobKeys } from "../storage/keys.ts";
import { digestBytes } from "../util/hash.ts";
import { utf8 } from "../util/text.ts";
import { redactRecord } from "./redaction.ts";
import type { SealingClaim } from "./sealing-claim.ts";

/** What the blobs that `redact` has changed are now, by their keys. */
export type RedactedBlobs = Map<string, Pick<FileRef, "sha256" | "bytes">>;

/** Puts an ended run's stored texts and text files through the app's `redact`, each in its place. */
export async function redactBlobs(
  rt: Runtime,
  claim: SealingClaim,
  state: RunState,
  entries: readonly Entry[],
): Promise<RedactedBlobs> {
  const changed: RedactedBlobs = new Map();
  const { runId } = state.created;
  const [texts, files] = await Promise.all([
    rt.blobs.list(blobKeys.storedTexts(runId)),
    filesToRedact(rt, state, entries),
  ]);
  for (const key of [...texts, ...files]) {
    let bytes = await rt.blobs.get(key);
    if (!bytes || (files.has(key) && (isBinary(bytes) || mediaTypeOf(bytes)))) continue;
    const text = new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
    const safe = redactRecord(rt, text);
    if (safe !== text) {
      bytes = utf8(safe);
      await claim.put(key, bytes);
    }
    // A blob is named by what it first held, so this also knows of what an earlier try has changed.
    const sha256 = await digestBytes(new Uint8Array(bytes));
    if (!sha256.startsWith(key.slice(key.lastIndexOf("/") + 1)))
      changed.set(key, { sha256, bytes: bytes.length });
  }
  return changed;
}

/** Those that it wrote or that its children gave it, but for those that the runs above it go on working with. */
async function filesToRedact(rt: Runtime, state: RunState, entries: readonly Entry[]): Promise<Set<string>> {
  const { runId, parent } = state.created;
  const keysOf = (files: Record<string, FileRef | null> = {}): string[] =>
    Object.values(files).flatMap((ref) => ref?.key ?? []);
  const found = new Set([
    ...(await rt.blobs.list(blobKeys.files(runId))),
    ...entries.flatMap((entry) => (entry.type === "child.ended" ? keysOf(entry.changes.files) : [])),
  ]);
  if (!parent || found.size === 0) return found;
  const [isJobOver] = await haveEnded(rt, [parent.root ?? parent.runId]);
  if (isJobOver) return found;
  for (const key of [state.created.changes?.files, changedFiles(state)].flatMap(keysOf)) found.delete(key);
  return found;
}
