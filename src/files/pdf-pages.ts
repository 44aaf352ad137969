import { MB } from "../util/text.ts";

const PAGE = /\/Type\s*\/Page(?![A-Za-z])/g;
/** Since PDF 1.5, the objects of pages can be packed into compressed streams. */
const OBJECT_STREAM = /\/Type\s*\/ObjStm.{0,500}?stream\r?\n/gs;
const MAX_UNPACKED = { streams: 1000, chars: 16 * MB };

/** Providers bill by the page, which a file's size says little of. Nothing if none can be found. */
export async function countPages(pdf: Uint8Array<ArrayBuffer>): Promise<number | undefined> {
  // One character a byte, so that a position in the string is a position in the file.
  const decoder = new TextDecoder("latin1");
  const text = decoder.decode(pdf);
  let [unpacked, streams, end] = ["", 0, 0];
  for (const match of text.matchAll(OBJECT_STREAM)) {
    if (++streams > MAX_UNPACKED.streams) return undefined;
    const start = match.index + match[0].length;
    if (start < end) continue;
    end = text.indexOf("endstream", start);
    if (end < 0) break;
    // A stream refuses bytes past its end, so the line break before "endstream" must go.
    const lineBreak = /\r?\n$|\r$/.exec(text.slice(end - 2, end))?.[0].length ?? 0;
    const packed = new Blob([pdf.subarray(start, end - lineBreak)]);
    const body = packed.stream().pipeThrough(new DecompressionStream("deflate"));
    try {
      for await (const bytes of body) {
        unpacked += decoder.decode(bytes);
        if (unpacked.length > MAX_UNPACKED.chars) return undefined;
      }
    } catch {
      // Encrypted or damaged. What came out before that still counts.
    }
  }
  return `${text} ${unpacked}`.match(PAGE)?.length;
}
