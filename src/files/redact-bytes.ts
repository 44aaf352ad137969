import type { Redact } from "../util/cut.ts";
import { utf8 } from "../util/text.ts";
import { isBinary, mediaTypeOf } from "./ref.ts";

type Bytes = Uint8Array<ArrayBuffer>;

interface Encoding {
  decode(bytes: Uint8Array): string;
  encode(text: string): Bytes;
}

const decoder =
  (label: string) =>
  (bytes: Uint8Array): string =>
    new TextDecoder(label, { ignoreBOM: true }).decode(bytes);

const UTF_8: Encoding = { decode: decoder("utf-8"), encode: utf8 };

const utf16 = (order: "le" | "be"): Encoding => ({
  decode: decoder(`utf-16${order}`),
  encode(text) {
    const view = new DataView(new ArrayBuffer(2 * text.length));
    for (let at = 0; at < text.length; at++) view.setUint16(2 * at, text.charCodeAt(at), order === "le");
    return new Uint8Array(view.buffer);
  },
});

/** Every byte is a character of it, so the rest of a file in any such encoding stays as it is. */
const WINDOWS_1252: Encoding = {
  decode: decoder("windows-1252"),
  encode(text) {
    const characters = this.decode(Uint8Array.from({ length: 256 }, (_, byte) => byte));
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) {
      const byte = characters.indexOf(text.charAt(at));
      bytes[at] = byte < 0 ? characters.indexOf("?") : byte;
    }
    return bytes;
  },
};

function utf16ByMark([first, second, third, fourth]: Uint8Array): Encoding | undefined {
  if (first === 0xfe && second === 0xff) return utf16("be");
  // With two NULs after it, the mark is UTF-32's.
  return first === 0xff && second === 0xfe && (third || fourth) ? utf16("le") : undefined;
}

export const isText = (bytes: Uint8Array): boolean =>
  utf16ByMark(bytes) !== undefined || !(isBinary(bytes) || mediaTypeOf(bytes));

function isUtf8(bytes: Uint8Array): boolean {
  try {
    new TextDecoder("utf-8", { fatal: true }).decode(bytes);
    return true;
  } catch {
    return false;
  }
}

/** Redacts a file in its own encoding. Gives the same array if there is nothing to redact. */
export function redactBytes<Given extends Uint8Array>(bytes: Given, redact: Redact): Given | Bytes {
  function readAs(encoding: Encoding, given: Given | Bytes): Given | Bytes {
    const text = encoding.decode(given);
    const safe = redact(text);
    return safe === text ? given : encoding.encode(safe);
  }
  const marked = utf16ByMark(bytes);
  if (marked) return readAs(marked, bytes);
  // As UTF-8 too, since one stray byte must not hide a match.
  return readAs(UTF_8, isText(bytes) && !isUtf8(bytes) ? readAs(WINDOWS_1252, bytes) : bytes);
}
