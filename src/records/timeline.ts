import type { Entry, EntryOf } from "../run/entries.ts";
import { addCallEntry } from "./timeline/calls.ts";
import { addModelEntry } from "./timeline/model.ts";
import { addOutsideEntry } from "./timeline/outside.ts";
import { addRunEntry, beginRun, WAIT } from "./timeline/run.ts";
import { RUN, Sheet, type Watcher } from "./timeline/sheet.ts";
import type { Span } from "./timeline/span.ts";

export { type Span, span } from "./timeline/span.ts";

/** A run's spans, in the order that they began, and so each after its parent. The run may be open. */
export function timelineOf(entries: Iterable<Entry>): Span[] {
  const spans: Span[] = [];
  const add = followTimeline({ opened: (span) => spans.push(span) });
  for (const entry of entries) add(entry);
  return spans;
}

/** Gives a function that takes a whole journal, one entry at a time. It holds only the spans that are open. */
export function followTimeline(watcher: Watcher): (entry: Entry) => void {
  const sheet = new Sheet(watcher);
  let created: EntryOf<"run.created"> | undefined;
  return (entry) => {
    sheet.position++;
    sheet.at = entry.at;
    if (entry.type === "run.created") {
      created = entry;
      sheet.runId = entry.runId;
      beginRun(sheet, entry, entry.input.text);
    } else if (sheet.get(RUN)) {
      // As in the fold, any entry ends a wait.
      sheet.close(WAIT, "ok");
      for (const add of [addRunEntry, addModelEntry, addCallEntry, addOutsideEntry]) add(sheet, entry);
    } else if (created && entry.type === "run.continued") beginRun(sheet, created);
  };
}
