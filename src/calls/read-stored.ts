import { z } from "zod";
import { type Tool, tool } from "../definitions/tool.ts";
import type { Blobs } from "../storage/blobs.ts";
import { blobKeys } from "../storage/keys.ts";
import { cutAfter, cutBefore, MATCH_CHARS, type Redact } from "../util/cut.ts";
import { byteLength, KB, MB, utf8 } from "../util/text.ts";
import { READ_STORED, wholeCharacters } from "./stored-text.ts";
import { ToolError } from "./tool-error.ts";

const PAGE_BYTES = { default: 16 * KB, max: 48 * KB };
const SEARCH_WINDOW_BYTES = 4 * MB;
/** Shown before a match, so that the record that holds it is likely to be whole. */
const LEAD_BYTES = 200;

type Read = (offset: number, length: number) => Promise<Uint8Array>;

/** The tool that pages through a result or an input that was too large to show. */
export function readStoredTool(blobs: Blobs, contextWindow = Number.POSITIVE_INFINITY): Tool<unknown> {
  // A byte for each token of the window, as for any result: a larger page could never be read.
  const maxBytes = Math.min(PAGE_BYTES.max, contextWindow);
  return tool({
    name: READ_STORED,
    description: "Read more of a text that was too large to show, by the id given with its start.",
    effect: "read",
    private: false,
    input: z.object({
      id: z.string().regex(/^[0-9a-f]{16}$/),
      offset: z.number().min(0).max(1e9).default(0).describe("In bytes."),
      length: z
        .number()
        .min(8)
        .default(Math.min(PAGE_BYTES.default, maxBytes))
        .describe(`In bytes, ${maxBytes} at most.`),
      find: z.string().max(KB).optional().describe("Jump to the next place with exactly this text."),
    }),
    async run({ id, offset, length, find }, { runId, asKept }) {
      const read: Read = async (from, count) => {
        const bytes = await blobs.get(blobKeys.stored(runId, id), { offset: from, length: count });
        if (!bytes) throw new ToolError(`This run has no stored text with the id ${id}.`);
        return bytes;
      };
      const from = Math.floor(offset);
      const size = Math.min(Math.floor(length), maxBytes);
      if (!find) return page(read, from, size, asKept);
      const match = await search(read, from, find);
      if (match === undefined) return `[Not found at or after byte ${from}.]`;
      const lead = Math.min(LEAD_BYTES, match - from, Math.floor(size / 4));
      return `[Found at byte ${match}.]\n${await page(read, match - lead, size, asKept)}`;
    },
  });
}

/** The page is widened where it would begin or end within a match of `redact`. */
async function page(read: Read, offset: number, length: number, redact: Redact): Promise<string> {
  const lead = Math.min(offset, MATCH_CHARS);
  const bytes = await read(offset - lead, lead + length + MATCH_CHARS);
  const [first, start] = [characterAt(bytes, 0), characterAt(bytes, lead)];
  if (start < 0) return `[There is nothing at or after byte ${offset}.]`;
  const upTo = (end?: number): string => wholeCharacters(bytes.subarray(first, end));
  const around = upTo();
  const from = cutBefore(around, upTo(start).length, redact);
  const to = cutAfter(around, upTo(lead + length).length, redact);
  const byteAt = (index: number): number => offset - lead + first + byteLength(around.slice(0, index));
  const isLast = to === around.length && bytes.length < lead + length + MATCH_CHARS;
  const more = isLast ? "This is the end." : `The next offset is ${byteAt(to)}.`;
  return `${around.slice(from, to)}\n[Bytes ${byteAt(from)} to ${byteAt(to)}. ${more}]`;
}

/** Where the first character at or after a byte begins, or -1. */
const characterAt = (bytes: Uint8Array, from: number): number =>
  bytes.findIndex((byte, index) => index >= from && !isInsideCharacter(byte));

const isInsideCharacter = (byte: number): boolean => (byte & 0xc0) === 0x80;

async function search(read: Read, from: number, text: string): Promise<number | undefined> {
  // One character a byte, so that a position in the string is a position in the blob.
  const asBytes = new TextDecoder("latin1");
  const needle = asBytes.decode(utf8(text));
  for (let offset = from; ; offset += SEARCH_WINDOW_BYTES) {
    const window = await read(offset, SEARCH_WINDOW_BYTES + needle.length);
    const index = asBytes.decode(window).indexOf(needle);
    if (index >= 0) return offset + index;
    if (window.length <= SEARCH_WINDOW_BYTES) return undefined;
  }
}
