import type { Runtime } from "../runtime.ts";
import { blobKeys } from "../storage/keys.ts";
import type { Content } from "./entry-parts.ts";
import { patiently } from "./lease.ts";

/** Copies a stored text for another run, since a run can read only its own. */
export async function carryOver(rt: Runtime, content: Content, runId: string): Promise<Content> {
  const { stored } = content;
  const bytes = stored && (await patiently(rt, () => rt.blobs.get(stored.key)));
  if (!bytes) return content;
  const key = blobKeys.stored(runId, stored.key.slice(stored.key.lastIndexOf("/") + 1));
  await patiently(rt, () => rt.blobs.put(key, bytes));
  return { ...content, stored: { ...stored, key } };
}
