import { html } from "hono/html";
import type { Question } from "../../approvals/ask-person.ts";
import type { ApprovalView } from "../../approvals/view.ts";
import { titleOf } from "../../approvals/wording.ts";
import { visible } from "../../util/text.ts";
import { type Html, page } from "../page.ts";
import { decisionButtons, ENTER_GUARD } from "./buttons.ts";
import { details } from "./details.ts";
import { editor, textArea } from "./editor.ts";
import { changedFields, type Form } from "./fields.ts";
import { stopwatch } from "./stopwatch.ts";
import { rowTable } from "./table.ts";
import { problemNote, time } from "./values.ts";
import type { Visit } from "./visit.ts";

/** How the form stands. */
export interface Draft {
  form: Form;
  problem?: string;
  needsCode: boolean;
}

export function reviewPage(visit: Visit, draft: Draft): string {
  const { person, review } = visit;
  const { approval } = review;
  const title = titleOf(approval);
  return page(
    title,
    html`<p class="soft">The ${approval.workflow ? "workflow" : "agent"} <strong>${approval.agent}</strong> asks ${person}</p>
<h1>${title}</h1>
${details(review)}
${decisionForm(visit, draft)}
<footer>Open until ${time(approval.expiresAt)}<br><code>${approval.runId}</code></footer>`,
  );
}

export function decisionForm(visit: Visit, { form, problem, needsCode }: Draft): Html {
  const { person, review } = visit;
  const { approval } = review;
  return html`<form method="post" autocomplete="off">
${ENTER_GUARD}
<input type="hidden" name="digest" value="${approval.digest}">
${stopwatch(visit.at, form)}
${approval.rows && rowTable(approval.rows, form)}
${problemNote(problem) ?? undecidedNote(visit, form)}
${inputsOf(visit, form)}
${approval.quorum > 1 && votesOf(approval, person)}
${decisionButtons(approval)}
${needsCode && html`<p class="soft">Next, a code is mailed to you, to confirm that it is you.</p>`}
</form>`;
}

function undecidedNote({ fields }: Visit, form: Form): Html | undefined {
  // Its focus would take the reader away from the rows that they are about to tick.
  if (!form.step || form.step === "all" || form.step === "none") return undefined;
  const fit = form.step === "check" && changedFields(fields, form).length > 0;
  return html`<p role="status" tabindex="-1" autofocus>${fit && "Your changes fit. "}Nothing is decided until you press one of the buttons at the end.</p>`;
}

function inputsOf({ review: { approval }, fields }: Visit, form: Form): Html | undefined {
  const note = html`<label for="note">${approval.rows ? "Note" : "Note for the agent"} <span class="soft">optional, such as your reason</span></label>
${textArea("note", form.note)}`;
  switch (approval.kind) {
    case "action":
      if (approval.rows) return note;
      return html`${fields.length > 0 ? editor(fields, form) : html`<p class="soft">These arguments can't be changed on this page.</p>`}${note}`;
    case "outcome":
      return note;
    case "question":
      return answerInputs(approval.input as Question, form);
    case "budget":
      return undefined;
  }
}

function answerInputs({ choices = [] }: Question, form: Form): Html {
  const option = (value: string, label: string): Html =>
    html`<label class="option"><input type="radio" name="choice" value="${value}" ${form.choice === value && "checked"}><span>${visible(label)}</span></label>`;
  const hasChoices = choices.length > 0;
  return html`${hasChoices && html`<fieldset><legend>Choose one</legend>${choices.map((choice, index) => option(String(index), choice))}${option("own", "Something else")}</fieldset>`}
<label for="answer">${hasChoices ? html`In your own words <span class="soft">sent along with your choice</span>` : "Your answer"}</label>
${textArea("answer", form.answer, { rows: 3 })}`;
}

function votesOf({ quorum, approvers, votes }: ApprovalView, person: string): Html {
  return html`<p class="votes">${votes.includes(person) && html`<strong>You have approved this.</strong> `}It needs ${quorum} of ${approvers.join(", ")}. Approved so far by: ${votes.join(", ") || "nobody"}.</p>`;
}
