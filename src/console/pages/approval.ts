import { html } from "hono/html";
import type { Review } from "../../approvals/view.ts";
import { describeEnding, describeRow, titleOf } from "../../approvals/wording.ts";
import type { Html } from "../../http/page.ts";
import { details } from "../../http/review/details.ts";
import { textArea } from "../../http/review/editor.ts";
import { decisionForm } from "../../http/review/review-page.ts";
import { reviewMsOf, stopwatch } from "../../http/review/stopwatch.ts";
import { problemNote, quote, section } from "../../http/review/values.ts";
import { isUndecided, requestOf, visitOf } from "../../http/review/visit.ts";
import { after, checkOperates, type Handler, type Look, type Screen, submit } from "../look.ts";
import { heading, linkButton, when } from "../parts.ts";
import { nextItem, voterOf } from "./inbox.ts";

async function approvalPage(look: Look): Promise<Screen> {
  const { rt, form, problem } = look;
  const review = await look.api("GET /approvals/:id", { id: look.id });
  const { approval, closed } = review;
  const voter = !closed && voterOf(look, approval);
  const about = html`The ${approval.workflow ? "workflow" : "agent"} <strong>${approval.agent}</strong> asked ${when(look, approval.requestedAt)}${!closed && html` · expires ${when(look, approval.expiresAt)}`}`;
  return {
    title: titleOf(approval),
    section: "Inbox",
    body: html`<div class="${approval.rows ? "" : "narrow"}">
${heading(titleOf(approval), about, linkButton(look.href(`/runs/${approval.runId}`), "See the run"))}
${closed && html`<p class="note plain">It ${describeEnding(approval, closed)}. There is nothing left to decide.</p>`}
<div class="card padded review">${details(review)}
${voter ? decisionForm(visitOf(rt, review, voter), { form, problem, needsCode: false }) : onlooking(look, review)}</div></div>`,
  };
}

/** For whoever can't approve. One who operates could cancel the run, and so may still deny. */
function onlooking({ canOperate, rt, form, problem }: Look, { approval, closed }: Review): Html {
  const { rows, approvers, quorum, votes, kind, digest } = approval;
  const who = quorum > 1 ? `${quorum} of ${approvers.join(", ")}` : approvers.join(" or ");
  return html`${section("The calls", rows && quote(rows.map(describeRow).join("\n")))}
${problemNote(problem)}
${!closed && html`<p class="votes">Only <strong>${who}</strong> can decide this, with their own link or token.${votes.length > 0 && ` Approved so far by ${votes.join(", ")}.`}</p>`}
${
  !closed &&
  canOperate &&
  kind !== "outcome" &&
  html`<form method="post"><input type="hidden" name="digest" value="${digest}">${stopwatch(rt.now(), form)}
<label for="note">You can still deny it <span class="soft">with a reason, if you like</span></label>${textArea("note", form.note)}
<div class="choices"><button class="stop" name="decision" value="deny">Deny</button></div></form>`
}`;
}

async function decide(look: Look): Promise<Screen | string> {
  const { rt, api, id, form } = look;
  checkOperates(look);
  const visit = visitOf(rt, await api("GET /approvals/:id", { id }), look.actor.name);
  if (await isUndecided(visit, form)) return approvalPage(look);
  const body = { ...(await requestOf(visit, form)), reviewMs: reviewMsOf(visit.at, form) };
  const decided = await api("POST /approvals/:id/decision", { id, body });
  const did = decided.status === "needs_others" ? decided.status : decided.decision;
  return after(look, did, await nextItem(look, decided), decided.runId);
}

export const approvalPages: Record<string, Handler> = {
  "GET /approvals/:id": approvalPage,
  "POST /approvals/:id": submit(approvalPage, decide),
};
