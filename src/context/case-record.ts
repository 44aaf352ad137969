import { z } from "zod";
import { describeEnding } from "../approvals/wording.ts";
import { fileInfo, listFiles } from "../files/ref.ts";
import { actions, describeCall, proposed } from "../records/action.ts";
import { type Report, reportOf } from "../records/report.ts";
import { shownOf } from "../records/view.ts";
import { approvalKind } from "../run/entries.ts";
import type { Approval, RunState } from "../run/state.ts";
import type { Redact } from "../util/cut.ts";
import { shorten } from "../util/text.ts";

const askedOfPeople = proposed.extend({
  kind: approvalKind,
  rows: z
    .array(proposed.omit({ tool: true }).extend({ item: z.string(), untickedBy: z.string().optional() }))
    .optional()
    .describe("For a table, whose `input` is null."),
  outcome: z.string().optional(),
  said: z.array(z.string()).describe("People's answers and notes."),
});
type Asked = z.infer<typeof askedOfPeople>;

/** What a run must not forget. It comes from the journal, so no summary can lose or bend it. */
export const caseRecord = z.object({
  goal: z.string(),
  changes: z.array(z.string()).describe("Messages that changed the request."),
  ...actions.shape,
  decisions: z.array(askedOfPeople),
  openQuestions: z.array(askedOfPeople),
  notes: z.array(z.string()),
  shown: z.record(z.string(), z.unknown()),
  artifacts: z.array(fileInfo),
});
export type CaseRecord = z.infer<typeof caseRecord>;

export function caseRecordOf(state: RunState, redact?: Redact): CaseRecord {
  const { done, uncertain, proposed } = reportOf(state, redact);
  const approvals = [...state.approvals.values()];
  const isOpenQuestion = ({ kind, closed }: Approval): boolean =>
    !closed || (kind === "question" && closed.how === "expired");
  return {
    goal: state.created.input.text,
    changes: state.requests,
    done,
    uncertain,
    proposed,
    decisions: approvals.filter((each) => !isOpenQuestion(each)).map(asked),
    openQuestions: approvals.filter(isOpenQuestion).map(asked),
    notes: state.notes,
    shown: shownOf(state),
    artifacts: listFiles(state.files),
  };
}

function asked({ id, kind, tool, input, bound, closed, members, rows: table, unticked }: Approval): Asked {
  // Each member of a table has all of its decisions.
  const decisions = members[0]?.decisions.filter((each) => each.id === id) ?? [];
  const said = decisions.flatMap(({ by, answer, note }) =>
    [answer, note].flatMap((text) => (text ? [`${by}: ${text}`] : [])),
  );
  const rows = table?.map(({ item, input, bound, digest }) => ({
    item,
    input,
    bound,
    untickedBy: unticked.get(digest),
  }));
  return {
    kind,
    tool,
    input,
    bound,
    ...(rows && { rows }),
    outcome: closed && describeEnding({ rows }, closed),
    said,
  };
}

/** How much of each call's arguments and result is quoted. No item is ever left out. */
const QUOTE_CHARS = { most: 1000, least: 125 };
const MAX_FILES_NAMED = 100;

/** The record as the model reads it. The goal is left out, since the run's input stays in the transcript. */
export function describeCaseRecord(record: CaseRecord, wantedChars: number, redact?: Redact): string {
  for (let quote = QUOTE_CHARS.most; ; quote /= 2) {
    const text = describe(record, quote, redact);
    if (text.length <= wantedChars || quote <= QUOTE_CHARS.least) return text;
  }
}

function describe(record: CaseRecord, quote: number, redact?: Redact): string {
  const call = (each: Report["proposed"][number]): string => describeCall(each, quote, redact);
  const ask = (each: Asked): string =>
    [each.rows ? `${each.rows.length} calls to ${each.tool}` : call(each), each.outcome, ...each.said]
      .filter(Boolean)
      .join(" | ");
  const sections = {
    "Later changes to the request": record.changes,
    "Done, and not to be done again": record.done.map(
      (each) => `${call(each)} -> ${shorten(each.evidence, quote, redact)}`,
    ),
    "May or may not have happened": record.uncertain.map(call),
    Proposed: record.proposed.map(call),
    Decisions: record.decisions.map(ask),
    "Open questions": record.openQuestions.map(ask),
    "Your notes": record.notes,
    State: Object.entries(record.shown).map(([key, value]) => `${key}: ${JSON.stringify(value)}`),
    [`Files (${record.artifacts.length})`]: record.artifacts
      .slice(0, MAX_FILES_NAMED)
      .map(({ path }) => path),
  };
  // Indented, so that a result can't pass for a heading or another item.
  const item = (line: string): string => `- ${line.replaceAll("\n", "\n  ")}`;
  return Object.entries(sections)
    .flatMap(([title, lines]) => (lines.length > 0 ? [`${title}:\n${lines.map(item).join("\n")}`] : []))
    .join("\n\n");
}
