import { ToolError } from "../../calls/tool-error.ts";
import { exactText, linesOf, withLf } from "./text.ts";

/**
 * Replaces the one place where `old` occurs. Line endings match whatever their form, new lines end as the
 * file's first does, and every byte outside that place stays as it was.
 */
export function replaceOnce(bytes: Uint8Array, old: string, replacement: string): string {
  const text = exactText(bytes);
  if (text === undefined) throw new ToolError("The file is not UTF-8 text, so an edit would damage it.");
  const [plain, wanted] = [withLf(text), withLf(old)];
  const at = plain.indexOf(wanted);
  if (at < 0) throw new ToolError(`"old" is not in the file. ${hintFor(plain, wanted)}`);
  const again = plain.indexOf(wanted, at + 1);
  if (again >= 0) {
    throw new ToolError(
      `"old" is in the file more than once, first at lines ${lineAt(plain, at)} and ${lineAt(plain, again)}. Add text from around the one that you mean.`,
    );
  }
  const bom = bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? "\uFEFF" : "";
  const ending = text[text.indexOf("\n") - 1] === "\r" ? "\r\n" : "\n";
  return [
    bom,
    text.slice(0, offsetIn(text, at)),
    withLf(replacement).replaceAll("\n", ending),
    text.slice(offsetIn(text, at + wanted.length)),
  ].join("");
}

/** Where an offset into `withLf(text)` falls in `text`. */
function offsetIn(text: string, plainOffset: number): number {
  let offset = plainOffset;
  for (let at = text.indexOf("\r\n"); at >= 0 && at < offset; at = text.indexOf("\r\n", at + 2)) offset++;
  return offset;
}

function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at >= 0 && at < offset; at = text.indexOf("\n", at + 1)) line++;
  return line;
}

function hintFor(text: string, wanted: string): string {
  const start = wanted.trim().split("\n", 1)[0]?.trim();
  for (const [number, line] of start ? linesOf(text) : []) {
    if (start && line.includes(start))
      return `Line ${number} has its start: read the file there, and check the spaces and the lines that follow.`;
  }
  return "Read the file again, and copy the text exactly, without line numbers.";
}
