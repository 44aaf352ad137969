import { followTimeline, type Span } from "../records/timeline.ts";
import type { Entry, EntryOf } from "../run/entries.ts";
import { MB } from "../util/text.ts";

/** A character is at most three bytes, and collectors often stop at 4 MB. */
export const BATCH = { spans: 512, chars: MB };

interface Wanted {
  /** Which of the run's ends, from 0. Each covers the spans since the one before. */
  ending: number;
  /** How many of its spans have been sent. They always come in the same order. */
  sent: number;
  encode(span: Span, run: EntryOf<"run.created">): string;
}

export interface Batch {
  spans: string[];
  isLast: boolean;
}

/** Reads a journal a page at a time, so that a huge run is never in memory whole. */
export async function* batchesOf(
  pages: AsyncIterable<Entry[]>,
  { ending, sent, encode }: Wanted,
): AsyncGenerator<Batch> {
  const closed: Span[] = [];
  const add = followTimeline({ closed: (span) => closed.push(span) });
  let run: EntryOf<"run.created"> | undefined;
  let [endings, seen, chars] = [0, 0, 0];
  let spans: string[] = [];
  for await (const page of pages) {
    for (const entry of page) {
      if (entry.type === "run.created") run = entry;
      add(entry);
      for (const span of closed.splice(0)) {
        if (!run || endings < ending || ++seen <= sent) continue;
        const encoded = encode(span, run);
        if (spans.length === BATCH.spans || (spans.length > 0 && chars + encoded.length > BATCH.chars)) {
          yield { spans, isLast: false };
          [spans, chars] = [[], 0];
        }
        spans.push(encoded);
        chars += encoded.length;
      }
      if (entry.type === "run.ended" && endings++ === ending) return yield { spans, isLast: true };
    }
  }
  throw new Error("The run's trace stops before its end.");
}
