import type { Content } from "../run/entry-parts.ts";
import type { Blobs } from "../storage/blobs.ts";
import { blobKeys } from "../storage/keys.ts";
import { cutBefore, type Redact } from "../util/cut.ts";
import { digestBytes } from "../util/hash.ts";
import { KB, MB, utf8 } from "../util/text.ts";

export const READ_STORED = "read_stored";
export const MAX_INLINE_BYTES = 50 * KB;
export const MAX_STORED_BYTES = 32 * MB;
const PREVIEW_BYTES = 2 * KB;

/** Decodes bytes whose end may fall inside a character, and leaves that character out. */
export const wholeCharacters = (bytes: Uint8Array): string =>
  new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes, { stream: true });

/** The start of a text whose rest could not be kept. */
export function previewOnly(text: string, why: string, redact?: Redact): Content {
  return {
    text: `${text.slice(0, cutBefore(text, PREVIEW_BYTES, redact)).toWellFormed()}\n[This is only the start. The rest was dropped: ${why}]`,
  };
}

/** Text above `inlineBytes` goes to the blob store. The model gets its start, and a way to read on. */
export async function keepText(
  blobs: Blobs,
  runId: string,
  text: string,
  { inlineBytes = MAX_INLINE_BYTES, redact }: { inlineBytes?: number; redact?: Redact },
): Promise<Content> {
  // No character takes more than three bytes, or six in the journal.
  if (3 * text.length <= inlineBytes) return { text };
  const bytes = utf8(text);
  // In the journal a control character takes six bytes, so binary text counts for more.
  if (bytes.length <= inlineBytes && JSON.stringify(text).length <= 2 * inlineBytes) return { text };
  if (bytes.length > MAX_STORED_BYTES) {
    return previewOnly(
      text,
      `it has ${bytes.length} bytes, and the limit is ${MAX_STORED_BYTES / MB} MB.`,
      redact,
    );
  }
  // Named by content, so that a worker that wakes up late can't change what the journal points to.
  const id = (await digestBytes(bytes)).slice(0, 16);
  const key = blobKeys.stored(runId, id);
  await blobs.put(key, bytes);
  const fits = wholeCharacters(bytes.subarray(0, Math.min(PREVIEW_BYTES, inlineBytes)));
  const preview = fits.slice(0, cutBefore(text, fits.length, redact));
  const readOn = JSON.stringify({ id, offset: utf8(preview).length });
  return {
    text: `${preview}\n[This is the start of ${bytes.length} bytes. To read on, call ${READ_STORED} with ${readOn}; add "find" to jump to a text.]`,
    stored: { key, bytes: bytes.length },
  };
}
