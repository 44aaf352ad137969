import type { FileRef } from "../files/ref.ts";
import { blobsAhead } from "../records/strays.ts";
import type { Runtime } from "../runtime.ts";
import { blobKeys } from "../storage/keys.ts";
import type { Changes } from "./changes.ts";
import type { Content } from "./entry-parts.ts";
import { patiently } from "./lease.ts";

/** Copies a stored text for another run, since a run can read only its own. */
export async function carryOver(rt: Runtime, content: Content, runId: string): Promise<Content> {
  const { stored } = content;
  const bytes = stored && (await patiently(rt, () => rt.blobs.get(stored.key)));
  if (!bytes) return content;
  const key = blobKeys.stored(runId, stored.key.slice(stored.key.lastIndexOf("/") + 1));
  await patiently(rt, () => blobsAhead(rt).put(key, bytes));
  return { ...content, stored: { ...stored, key } };
}

/** Copies files for a run that can outlast the one that has them. */
export async function carryFilesOver(
  rt: Runtime,
  changes: Changes | undefined,
  runId: string,
): Promise<Changes | undefined> {
  if (!changes?.files) return changes;
  const moved = <Ref extends FileRef>(ref: Ref): Ref => ({ ...ref, key: blobKeys.file(runId, ref.sha256) });
  const files = Object.entries(changes.files);
  for (const [, ref] of files) {
    const bytes = ref && (await patiently(rt, () => rt.blobs.get(ref.key)));
    if (bytes) await patiently(rt, () => blobsAhead(rt).put(moved(ref).key, bytes));
  }
  return {
    ...changes,
    files: Object.fromEntries(files.map(([path, ref]) => [path, ref && moved(ref)])),
    media: changes.media?.map(moved),
  };
}
