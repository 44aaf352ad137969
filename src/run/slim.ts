import { shorten } from "../util/text.ts";
import type { Entry } from "./entries.ts";

/** More than a report or a case record shows of a result. */
const KEPT_CHARS = 1100;

/**
 * The same entries, without the text that the last compaction dropped from the transcript. They fold to
 * the same state, so they serve as a snapshot.
 */
export function slim(entries: readonly Entry[]): Entry[] {
  const last = entries.findLastIndex(({ type }) => type === "context.compacted");
  const compaction = entries[last];
  if (compaction?.type !== "context.compacted") return [...entries];
  // Each kept message comes from one of these at most, so going back that many is far enough.
  let firstKept = last;
  for (let kept = 0; kept < compaction.keep + 1 && firstKept > 0; ) {
    const entry = entries[--firstKept];
    const isTurn =
      entry?.type === "model.replied" &&
      entry.finish === "complete" &&
      entries[firstKept + 1]?.type !== "context.compacted";
    if (isTurn || entry?.type === "call.finished") kept++;
  }
  const actions = new Set(entries.flatMap((entry) => (isAction(entry) ? [entry.call] : [])));
  return entries.map((entry, index) => {
    if (entry.type === "context.compacted" && index < last) return { ...entry, text: "-" };
    if (index >= firstKept) return entry;
    if (entry.type === "call.finished") {
      return {
        ...entry,
        preface: undefined,
        result: { text: actions.has(entry.call) ? shorten(entry.result.text, KEPT_CHARS) : "" },
      };
    }
    if (entry.type !== "model.replied") return entry;
    const { role, text, calls } = entry.message;
    return {
      ...entry,
      message: {
        role,
        text: shorten(text, KEPT_CHARS),
        calls: calls.map((call) => ({ ...call, arguments: "" })),
      },
    };
  });
}

function isAction(entry: Entry): entry is Entry & { call: string } {
  if (entry.type === "call.finished") return entry.outcome === "no_approver";
  return (
    (entry.type === "call.started" && entry.write !== undefined) ||
    (entry.type === "approval.requested" && entry.call !== undefined)
  );
}
