import type { Media, Message } from "../model/model.ts";
import { patiently } from "../run/lease.ts";
import type { Turn } from "../run/turn.ts";
import type { ConnectedModel } from "../runtime.ts";
import { MB } from "../util/text.ts";

/** Providers take requests of 32 to 50 MB, and base64 adds a third. */
const MAX_MEDIA_BYTES = 20 * MB;
/** A multiple of three, so that the pieces join. */
const BASE64_PIECE_BYTES = 3 * 8192;

/** With the bytes of images and PDFs, and without the fields that another provider wanted back. */
export async function transcriptFor({ rt, state }: Turn, model: ConnectedModel): Promise<Message[]> {
  const sent: Message[] = [];
  let room = MAX_MEDIA_BYTES;
  for (const { attached, writer, ...message } of state.messages) {
    if (message.role === "assistant") {
      sent.push(writer === model.id ? message : { ...message, native: undefined });
      continue;
    }
    const media: Media[] = [];
    for (const { key, path, type, bytes } of attached ?? []) {
      const data = bytes <= room && (await patiently(rt, () => rt.blobs.get(key)));
      if (data) {
        room -= bytes;
        media.push({ name: path, type, base64: toBase64(data) });
      } else {
        const why =
          bytes > room ? `a request takes ${MAX_MEDIA_BYTES / MB} MB of files` : "it is no longer stored";
        message.text += `\n[${path} is not shown: ${why}.]`;
      }
    }
    sent.push(media.length > 0 ? { ...message, media } : message);
  }
  return sent;
}

/** Hono's encoder adds a character at a time, which for 10 MB takes more memory than a Worker has. */
function toBase64(bytes: Uint8Array): string {
  let base64 = "";
  for (let start = 0; start < bytes.length; start += BASE64_PIECE_BYTES)
    base64 += btoa(
      Reflect.apply(String.fromCharCode, null, bytes.subarray(start, start + BASE64_PIECE_BYTES)),
    );
  return base64;
}
