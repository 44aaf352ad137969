import { isToolError } from "../calls/tool-error.ts";
import type { Changes } from "../run/changes.ts";
import type { Blobs } from "../storage/blobs.ts";
import type { Redact } from "../util/cut.ts";
import { Refusal } from "../util/refusal.ts";
import { FILE_LIMITS, openFiles } from "./files.ts";
import { isMediaType } from "./ref.ts";

/** A file that comes with a run's input. */
export interface Attachment {
  name: string;
  data: string | Uint8Array;
}

/** Stores them as the run's files. Images and PDFs are also shown to the model. */
export async function storeAttachments(
  blobs: Blobs,
  runId: string,
  attachments: readonly Attachment[],
  redact: Redact,
): Promise<{ changes: Changes; text: string }> {
  const changes: Changes = {};
  const files = openFiles({ blobs, runId, snapshot: new Map(), changes, redact });
  const names: string[] = [];
  try {
    for (const { name, data } of attachments) {
      if (files.stat(name))
        throw new Refusal("invalid_input", `Two files are named ${JSON.stringify(name)}.`);
      const { path, type, bytes } = await files.write(name, data);
      if (isMediaType(type) && bytes <= FILE_LIMITS.mediaBytes) files.show(path);
      names.push(`${JSON.stringify(path)} (${bytes} bytes)`);
    }
  } catch (error) {
    throw isToolError(error) ? new Refusal("invalid_input", error.message) : error;
  }
  return { changes, text: names.length > 0 ? `\n\nFiles that came with it: ${names.join(", ")}` : "" };
}
