import { withoutReasoning } from "../model/reasoning.ts";
import type { Redact } from "../util/cut.ts";
import { shorten } from "../util/text.ts";
import type { Changes } from "./changes.ts";
import type { Entry } from "./entries.ts";

/** More than a report or a case record shows of a result. Of an old reply, only a closed approval quotes any. */
const KEPT_CHARS = { result: 1100, reply: 200 };

/**
 * The same entries, without the text that the last compaction dropped from the transcript. They serve as a
 * snapshot: they fold to the same state, but for the long texts of calls and approvals that are over.
 */
export function slim(entries: readonly Entry[], redact?: Redact): Entry[] {
  const last = entries.findLastIndex(({ type }) => type === "context.compacted");
  const compaction = entries[last];
  if (compaction?.type !== "context.compacted") return [...entries];
  const firstKept = startOfKept(entries, last, compaction.keep);
  const actions = new Set(entries.flatMap((entry) => (isAction(entry) ? [entry.call] : [])));
  const latestValues = new Map(entries.flatMap(valuesSetBy));

  return entries.map((entry, index): Entry => {
    if (entry.type === "context.compacted" && index < last) return { ...entry, text: "-" };
    if (index >= firstKept)
      return entry.type === "model.replied" ? { ...entry, message: withoutReasoning(entry.message) } : entry;
    switch (entry.type) {
      case "call.finished": {
        const text = actions.has(entry.call) ? shorten(entry.result.text, KEPT_CHARS.result, redact) : "";
        return {
          ...entry,
          preface: undefined,
          result: { text },
          changes: withLatest(entry.changes, latestValues),
        };
      }
      case "hook.ran":
        return { ...entry, text: entry.text && "-", changes: withLatest(entry.changes, latestValues) };
      case "model.replied": {
        const { role, text, calls } = entry.message;
        const bare = calls.map((call) => ({ ...call, arguments: "" }));
        return { ...entry, message: { role, text: shorten(text, KEPT_CHARS.reply, redact), calls: bare } };
      }
      default:
        return entry;
    }
  });
}

/** The position of a reply that is at or before the first of the `keep` messages. */
function startOfKept(entries: readonly Entry[], compaction: number, keep: number): number {
  for (let index = compaction - 1, messages = 0; index > 0; index--) {
    const entry = entries[index];
    const isSummary = entries[index + 1]?.type === "context.compacted";
    const isTurn = entry?.type === "model.replied" && entry.finish === "complete" && !isSummary;
    if (isTurn || entry?.type === "call.finished") messages++;
    if (isTurn && messages >= keep) return index;
  }
  return 0;
}

function isAction(entry: Entry): entry is Entry & { call: string } {
  if (entry.type === "call.finished") return entry.outcome === "no_approver";
  return (
    (entry.type === "call.started" && entry.write !== undefined) ||
    (entry.type === "approval.requested" && entry.call !== undefined)
  );
}

const valuesSetBy = (entry: Entry): [string, unknown][] =>
  entry.type === "call.finished" || entry.type === "hook.ran"
    ? Object.entries(entry.changes?.state ?? {})
    : [];

/** Blanks the values that a later entry replaced. */
function withLatest(changes: Changes | undefined, latest: Map<string, unknown>): Changes | undefined {
  if (!changes?.state) return changes;
  const state = Object.entries(changes.state).map(([key, set]) => [
    key,
    latest.get(key) === set ? set : { value: null },
  ]);
  return { ...changes, state: Object.fromEntries(state) };
}
