import { z } from "zod";
import { ToolError } from "../../calls/tool-error.ts";
import { isBinary } from "../../files/ref.ts";
import { cutBefore, type Redact } from "../../util/cut.ts";

const PAGE_CHARS = 30_000;

/** Undefined unless the bytes are UTF-8 text. A BOM is dropped. */
export function exactText(bytes: Uint8Array): string | undefined {
  try {
    return isBinary(bytes) ? undefined : new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

export const withLf = (text: string): string => text.replaceAll("\r\n", "\n");

/** Numbered from 1, without their endings. One at a time, since an array of them can outgrow a Worker. */
export function* linesOf(text: string): Generator<[number, string]> {
  for (let start = 0, number = 1; start < text.length; number++) {
    const found = text.indexOf("\n", start);
    const end = found < 0 ? text.length : found;
    yield [number, text.slice(start, text[found - 1] === "\r" ? end - 1 : end)];
    start = end + 1;
  }
}

export const pageInput = z.object({
  fromLine: z.int().min(1).default(1),
  lines: z.int().min(1).max(2000).default(500),
  fromColumn: z.int().min(1).default(1).describe("To read on in a very long line."),
});

/** Numbered lines, and how to read on if there are more. */
export function pageOf(
  text: string,
  { fromLine, lines, fromColumn }: z.infer<typeof pageInput>,
  redact?: Redact,
): string {
  const page: string[] = [];
  const readOn = (from: object): string =>
    `${page.join("\n")}\n[There is more. Read on with ${JSON.stringify(from)}.]`;
  let room = PAGE_CHARS;
  let last = 0;
  for (const [number, whole] of linesOf(text)) {
    last = number;
    if (number < fromLine) continue;
    const start = number === fromLine ? cutBefore(whole, fromColumn - 1, redact) : 0;
    const line = whole.slice(start);
    if (page.length === lines || (line.length > room && page.length > 0)) return readOn({ fromLine: number });
    if (line.length > room) {
      const part = line.slice(0, cutBefore(line, room, redact)).replace(/[\uD800-\uDBFF]$/, "");
      page.push(`${number}\t${part}`);
      return readOn({ fromLine: number, fromColumn: start + 1 + part.length });
    }
    page.push(`${number}\t${line}`);
    room -= `${number}\t\n`.length + line.length;
  }
  if (last === 0) return "[The file is empty.]";
  if (page.length === 0) throw new ToolError(`The file ends at line ${last}.`);
  return page.join("\n");
}

/** A page of any file, or what keeps it from being read. */
export function readPage(bytes: Uint8Array, page: z.infer<typeof pageInput>, redact?: Redact): string {
  if (isBinary(bytes)) return `[The file has ${bytes.length} bytes, and is binary or not in UTF-8.]`;
  const text = exactText(bytes);
  return text === undefined
    ? `[The file is not valid UTF-8, so some characters show as \uFFFD.]\n${pageOf(new TextDecoder().decode(bytes), page, redact)}`
    : pageOf(text, page, redact);
}
