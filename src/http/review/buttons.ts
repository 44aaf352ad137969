import { html } from "hono/html";
import type { DecisionRequest } from "../../approvals/decide.ts";
import type { ApprovalView } from "../../approvals/view.ts";
import type { Html } from "../page.ts";

type Kind = ApprovalView["kind"];
type Decision = DecisionRequest["decision"];

/** The one that lets the run go on comes first. */
const LABELS: Record<Kind, Partial<Record<Decision, string>>> = {
  action: { approve: "Approve", deny: "Deny" },
  outcome: { happened: "It happened", not_happened: "It did not: run it again" },
  question: { answer: "Send answer", deny: "Decline to answer" },
  budget: { approve: "Approve", deny: "Deny" },
};

const TABLE_LABELS: (typeof LABELS)[Kind] = { approve: "Approve the ticked rows", deny: "Deny all" };

const labelsOf = ({ kind, rows }: ApprovalView): (typeof LABELS)[Kind] =>
  rows ? TABLE_LABELS : LABELS[kind];

export const labelOf = (approval: ApprovalView, decision: Decision): string =>
  labelsOf(approval)[decision] ?? decision;

export function decisionButtons(approval: ApprovalView): Html {
  return html`<div class="choices">${Object.entries(labelsOf(approval)).map(
    ([decision, label], index) =>
      html`<button class="${index === 0 ? "go" : "stop"}" name="decision" value="${decision}">${label}</button>`,
  )}</div>`;
}

/** Enter in a field presses a form's first button. Safari passes over one that is disabled or not displayed. */
export const ENTER_GUARD = html`<button class="unseen" name="step" value="check" tabindex="-1" aria-hidden="true">Check</button>`;
