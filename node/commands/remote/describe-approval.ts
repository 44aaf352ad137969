import type { Question } from "../../../src/approvals/ask-person.ts";
import type { Review } from "../../../src/approvals/view.ts";
import {
  describeBudget,
  describeEnding,
  describeRow,
  titleOf,
  utcTime,
} from "../../../src/approvals/wording.ts";
import { oneLine } from "../../../src/util/text.ts";
import { labelled } from "./output.ts";

const json = (value: unknown): string | undefined => JSON.stringify(value, null, 2);

function describeSubject({ approval }: Review): string[] {
  const { kind, input, transformed, rows, preview = {}, unknown } = approval;
  if (kind === "budget") return labelled("Budget", describeBudget(approval));
  if (kind === "question") {
    const { question, choices } = input as Question;
    return [...labelled("Question", question), ...labelled("Choices", choices?.join(" | "))];
  }
  if (rows) {
    return rows.map(
      (row, index) =>
        `Row ${index + 1}${row.untickedBy ? ` (left out by ${row.untickedBy})` : ""}, ${describeRow(row)}`,
    );
  }
  return Object.entries({
    Arguments: json(input),
    "Which the tool receives as": json(transformed),
    "In short": preview.summary,
    Preview: preview.text,
    Before: preview.before,
    After: preview.after,
    "Unknown because": unknown?.cause,
    "Look for the operation": unknown?.operationId,
    "It may still land until": unknown && utcTime(unknown.settlesAt),
  }).flatMap(([label, text]) => labelled(label, text));
}

/** All that the digest covers, with nothing shortened. */
export function describeApproval(review: Review): string[] {
  const { approval, description, why, editedBy, done, closed } = review;
  const { id, runId, agent, context, approvers, quorum, votes, expiresAt, digest } = approval;
  const writes = [...Map.groupBy(done, ({ tool }) => tool)].map(([tool, all]) => `${tool} (${all.length})`);
  return [
    oneLine(titleOf(approval)),
    ...labelled("Approval", id),
    ...labelled("Run", `${runId}, of ${agent}`),
    ...labelled("Tool", description),
    ...labelled("Context", Object.keys(Object(context)).length > 0 ? JSON.stringify(context) : undefined),
    ...labelled("The model says", why),
    ...labelled("Already done", writes.join(", ")),
    ...describeSubject(review),
    ...labelled("Edited by", editedBy),
    ...labelled("Approvers", `${approvers.join(", ")}${quorum > 1 ? ` (${quorum} needed)` : ""}`),
    ...labelled("Approved so far by", votes.join(", ")),
    closed ? `It ${describeEnding(approval, closed)}.` : `Expires: ${utcTime(expiresAt)}`,
    ...labelled("Digest", digest),
  ];
}
