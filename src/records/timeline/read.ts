import { type Entry, parseEntry } from "../../run/entries.ts";
import { catchUp, Followed } from "../../run/read-cache.ts";
import type { Runtime } from "../../runtime.ts";
import { followTimeline, type Span } from "../timeline.ts";
import { tracePages } from "../trace.ts";

export interface Timeline {
  spans: Span[];
  add(entry: Entry): void;
}

/** A run's spans as they stand. Those of an open run are shared, and change with the next reader's call. */
export async function readSpans(rt: Runtime, runId: string): Promise<Span[]> {
  const known = await catchUp(rt.store, rt.timelines, runId, { add: (view, entry) => view.add(entry) });
  if (known) return known.view.spans;
  const spans: Span[] = [];
  const read = new Followed<Timeline>({ spans, add: followTimeline({ opened: (span) => spans.push(span) }) });
  for await (const lines of await tracePages(rt, runId)) {
    for (const line of lines) read.view.add(parseEntry(line));
    read.count(lines);
  }
  if (isOpen(spans)) rt.timelines.set(runId, read);
  return spans;
}

export const isOpen = (spans: Span[]): boolean =>
  spans.findLast(({ kind }) => kind === "run")?.status === "open";
