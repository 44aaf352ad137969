import type { RunInfo } from "../../capabilities/run-info.ts";
import { type FileInfo, isBinary } from "../../files/ref.ts";
import { cutAfter, cutBefore, type Redact } from "../../util/cut.ts";
import { MB } from "../../util/text.ts";
import { linesOf } from "./text.ts";

const MAX_MATCHES = 100;
const MAX_SEARCHED_BYTES = 64 * MB;
const EXCERPT_CHARS = 200;
/** A Worker has six connections, and 128 MB. */
const BATCH = { files: 4, bytes: 8 * MB };

export interface Query {
  /** Plain text: a regular expression from a model could run for ever. */
  text: string;
  matchCase: boolean;
}

export async function search(
  { files, signal, asKept }: RunInfo<unknown>,
  among: FileInfo[],
  query: Query,
): Promise<string> {
  const found: string[] = [];
  const stopped = (why: string): string => [...found, `[Stopped ${why}. Narrow the search.]`].join("\n");
  let searched = 0;
  for (const batch of batchesOf(among)) {
    signal.throwIfAborted();
    const loaded = await Promise.all(batch.map(async ({ path }) => ({ path, data: await files.read(path) })));
    for (const { path, data } of loaded) {
      searched += data.length;
      if (searched > MAX_SEARCHED_BYTES) return stopped(`before ${path}, at ${MAX_SEARCHED_BYTES / MB} MB`);
      for (const match of matchesIn(data, query, asKept)) {
        if (found.length === MAX_MATCHES) return stopped(`at ${MAX_MATCHES} lines`);
        found.push(`${path}:${match}`);
      }
    }
  }
  return found.join("\n") || "No line has that text.";
}

function* batchesOf(files: FileInfo[]): Generator<FileInfo[]> {
  let batch: FileInfo[] = [];
  for (const file of files) {
    const bytes = batch.reduce((sum, each) => sum + each.bytes, file.bytes);
    if (batch.length === BATCH.files || bytes > BATCH.bytes) {
      yield batch;
      batch = [];
    }
    batch.push(file);
  }
  yield batch;
}

function* matchesIn(data: Uint8Array, { text, matchCase }: Query, redact: Redact): Generator<string> {
  if (isBinary(data)) return;
  const fold = (each: string): string => (matchCase ? each : each.toLowerCase());
  const wanted = fold(text);
  for (const [number, line] of linesOf(new TextDecoder().decode(data))) {
    const at = fold(line).indexOf(wanted);
    if (at < 0) continue;
    const near = line.length > EXCERPT_CHARS ? Math.max(0, at - EXCERPT_CHARS / 4) : 0;
    const [start, end] = [cutBefore(line, near, redact), cutAfter(line, near + EXCERPT_CHARS, redact)];
    const excerpt = line.slice(start, end).toWellFormed();
    yield `${number}:${at + 1}: ${start > 0 ? "…" : ""}${excerpt}${end < line.length ? "…" : ""}`;
  }
}
