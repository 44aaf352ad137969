import { html } from "hono/html";
import type { Decided } from "../approvals/decide.ts";
import type { ApprovalView, Review } from "../approvals/view.ts";
import type { Refusal } from "../util/refusal.ts";
import { visible } from "../util/text.ts";
import { type Html, page } from "./page.ts";

/** A form that was sent and refused. */
export interface Draft {
  problem: string;
  input?: string;
  note?: string;
}

const json = (value: unknown, indent = 0): string => visible(JSON.stringify(value, null, indent));

const time = (iso: string): Html =>
  html`<time datetime="${iso}">${iso.slice(0, 19).replace("T", " ")} UTC</time>`;

export function reviewPage(review: Review, person: string, draft?: Draft): string {
  const { approval, description, editedBy, why: said, done } = review;
  const { unknown, tool } = approval;
  const title = unknown ? `Did ${tool} happen?` : `Approve ${tool}?`;
  return page(
    title,
    html`
<p class="soft">The agent <strong>${approval.agent}</strong> asks ${person}</p>
<h1>${title}</h1>
${description && html`<p>${description}</p>`}
${draft && html`<p role="alert">${draft.problem}</p>`}
<h2>${unknown ? "It was called with" : "It will run once, with exactly"}</h2>
${argumentList(approval.input)}
${approval.transformed !== undefined && html`<h2>Which the tool receives as</h2>${argumentList(approval.transformed)}`}
${editedBy && html`<p class="soft">${editedBy} changed these from what the agent proposed.</p>`}
${Object.keys(Object(approval.context)).length > 0 && html`<h2>For</h2>${argumentList(approval.context)}`}
${unknown && whyUnknown(unknown)}
${said && html`<h2>The agent says</h2><blockquote>${visible(said)}</blockquote>`}
${done.length > 0 && html`<h2>Done so far</h2><ul>${done.map((each) => html`<li>${each.tool} <code>${json(each.input)}</code></li>`)}</ul>`}
<form method="post">
<input type="hidden" name="digest" value="${approval.digest}">
${!unknown && editor(approval.input, draft)}
<label for="note">Note for the agent <span class="soft">(optional)</span></label>
<textarea id="note" name="note" rows="2" maxlength="2000">${draft?.note}</textarea>
<div class="choices">${unknown ? OUTCOME_BUTTONS : ACTION_BUTTONS}</div>
</form>
<footer>
${approval.quorum > 1 && html`<p>Needs ${approval.quorum} of ${approval.approvers.join(", ")}. Approved so far by: ${approval.votes.join(", ") || "nobody"}.</p>`}
<p>Open until ${time(approval.expiresAt)}. Run <code>${approval.runId}</code></p>
</footer>`,
  );
}

const ACTION_BUTTONS = html`<button class="go" name="decision" value="approve">Approve</button>
<button name="decision" value="deny">Deny</button>`;

const OUTCOME_BUTTONS = html`<button class="go" name="decision" value="happened">It happened</button>
<button name="decision" value="not_happened">It did not: run it again</button>`;

function argumentList(input: unknown): Html {
  const entries = Object.entries(Object(input));
  if (entries.length === 0) return html`<p>No arguments.</p>`;
  return html`<dl>${entries.map(([name, value]) => html`<dt>${visible(name)}</dt><dd>${json(value, 2)}</dd>`)}</dl>`;
}

// In the same form as Approve, so that an edit can't be typed and then left behind.
function editor(input: unknown, draft?: Draft): Html {
  const text = draft?.input ?? json(input, 2);
  const rows = Math.min(20, text.split("\n").length + 1);
  return html`<details ${draft && "open"}><summary>Change the arguments</summary>
<label for="input">Approve runs these, if the tool's rules let you approve them</label>
<textarea id="input" name="input" class="code" rows="${rows}" spellcheck="false">${text}</textarea>
</details>`;
}

function whyUnknown({ cause, operationId, settlesAt }: NonNullable<ApprovalView["unknown"]>): Html {
  return html`<h2>Why this is not known</h2>
<p>${visible(cause)}</p>
<p>Look in the real system, for the operation id <code>${operationId}</code> if it keeps one.
The request could still land until ${time(settlesAt)}, so look after that before you say that it did not.</p>`;
}

const THANKS = {
  approve: ["Approved", "The run goes on."],
  deny: ["Denied", "The call will not run, and the agent is told."],
  answer: ["Answered", "The run goes on."],
  happened: ["Recorded", "The run goes on without repeating the call."],
  not_happened: ["Recorded", "The call runs again, once the first request can no longer land."],
} as const;

export function decidedPage({ decision, status }: Decided): string {
  const [title, text] =
    status === "needs_others"
      ? ["Recorded", "This also needs someone else's approval before it runs."]
      : THANKS[decision];
  return page(title, html`<h1>${title}</h1><p>${text} You can close this page.</p>`);
}

export function refusedPage({ code, message }: Refusal): string {
  const title = code === "closed" ? "Already closed" : "This can't be opened";
  return page(title, html`<h1>${title}</h1><p>${message}</p><p class="soft">Nothing was changed.</p>`);
}
