import { structuredPatch } from "diff";
import type { Question } from "../../approvals/ask-person.ts";
import type { ApprovalView, Review } from "../../approvals/view.ts";
import { describeBudget, describeRow } from "../../approvals/wording.ts";

/** Something that a person must have seen whole before a click of theirs can decide. */
export interface Fact {
  label: string;
  text: string;
  isCode?: boolean;
  /** `text` only stands in for it. */
  isMissing?: boolean;
}

/** More changed lines than this never fit on a card, and take long to work out. */
const MAX_CHANGED_LINES = 300;

export function factsOf({ approval, closed }: Review): Fact[] {
  const { context, preview = {} } = approval;
  const { summary, text, before, after } = preview;
  const facts = [
    summary && { label: "In short", text: summary },
    ...subjectOf(approval, closed !== undefined),
    Object.keys(Object(context)).length > 0 && json("For", context),
    text && { label: "Preview", text, isCode: true },
    (before !== undefined || after !== undefined) && change(before, after),
  ];
  return facts.filter((fact) => typeof fact === "object");
}

export const choicesOf = ({ kind, input }: ApprovalView): string[] =>
  kind === "question" ? ((input as Question).choices ?? []) : [];

function subjectOf(approval: ApprovalView, isClosed: boolean): Fact[] {
  const { kind, input, transformed, rows } = approval;
  if (kind === "budget") return [{ label: "Budget", text: describeBudget(approval) }];
  if (kind === "question") {
    return [
      { label: "Question", text: (input as Question).question },
      ...choicesOf(approval).map((text, index) => ({ label: `Choice ${index + 1}`, text })),
    ];
  }
  if (rows) {
    const label = isClosed ? "The calls" : "Each will run once, with exactly";
    return [{ label, text: rows.map(describeRow).join("\n"), isCode: true }];
  }
  const toRun = isClosed ? "The arguments" : "It will run once, with exactly";
  return [
    json(kind === "outcome" ? "It was called with" : toRun, input),
    ...(transformed === undefined ? [] : [json("Which the tool receives as", transformed)]),
  ];
}

const json = (label: string, value: unknown): Fact => ({
  label,
  text: JSON.stringify(value, null, 2),
  isCode: true,
});

function change(before = "", after = ""): Fact {
  const label = "The change";
  const patch = structuredPatch("", "", before, after, "", "", {
    context: 2,
    maxEditLength: MAX_CHANGED_LINES,
  });
  if (!patch) return { label, text: `Over ${MAX_CHANGED_LINES} lines.`, isMissing: true };
  const hunks = patch.hunks.map(({ oldStart, lines }) => [`@@ line ${oldStart}`, ...lines].join("\n"));
  return { label, text: hunks.join("\n") || "Nothing changes.", isCode: true };
}
