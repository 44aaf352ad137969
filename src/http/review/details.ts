import { html } from "hono/html";
import type { Question } from "../../approvals/ask-person.ts";
import type { ApprovalView, Review } from "../../approvals/view.ts";
import { describeBudget } from "../../approvals/wording.ts";
import { countByTool, MAX_LISTED, readable } from "../../channels/outline.ts";
import type { Done } from "../../records/report.ts";
import type { Preview } from "../../run/entry-parts.ts";
import { shorten, visible } from "../../util/text.ts";
import type { Html } from "../page.ts";
import { showDiff } from "./diff.ts";
import { quote, section, showJson, time, valueList } from "./values.ts";

/** More writes than this start folded, so that the buttons stay within reach. */
const UNFOLDED_WRITES = 3;
const MAX_WRITE_CHARS = 1000;

/** All that there is to read before deciding, but for a table's rows, which are in the form. */
export function details(review: Review): Html {
  const { approval, why, done } = review;
  const hasContext = Object.keys(Object(approval.context)).length > 0;
  return html`${subjectOf(review)}
${section("Context of the run", hasContext && valueList(approval.context))}
${section("The agent says", why && quote(why))}
${done.length > 0 && doneSoFar(done)}`;
}

function subjectOf({ approval, description, editedBy }: Review): Html {
  const { kind, tool, input, transformed, preview = {}, unknown } = approval;
  if (kind === "budget") return html`<p class="summary">${visible(describeBudget(approval))}</p>`;
  if (kind === "question") return html`<div class="summary">${quote((input as Question).question)}</div>`;
  const about = description ? html`<p class="soft"><code>${tool}</code>: ${description}</p>` : html``;
  if (approval.rows) return about;
  return html`${preview.summary && html`<div class="summary">${quote(preview.summary)}</div>`}
${about}
${section(unknown ? "It was called with" : "It will run once, with exactly", valueList(input))}
${editedBy && html`<p class="soft">${editedBy} changed these from what the agent proposed.</p>`}
${section("Which the tool receives as", transformed !== undefined && valueList(transformed))}
${unknown && whyUnknown(unknown)}
${previewOf(preview)}`;
}

function previewOf({ text, before, after }: Preview): Html {
  return html`${section("Preview", text && quote(text))}
${section("What changes", (before ?? after) !== undefined && showDiff(before ?? "", after ?? ""))}`;
}

function whyUnknown({ cause, operationId, settlesAt }: NonNullable<ApprovalView["unknown"]>): Html {
  return html`${section("Why this is not known", quote(cause))}
<p>Look in the real system, for the operation id <code>${operationId}</code> if it keeps one.
The request could still land until ${time(settlesAt)}, so look after that before you say that it did not.</p>`;
}

function doneSoFar(done: Done[]): Html {
  const earlier = Math.max(0, done.length - MAX_LISTED);
  return html`<details ${done.length <= UNFOLDED_WRITES && "open"}><summary>Done so far (${done.length})</summary>
${earlier > 0 && html`<p>In all: ${countByTool(done)}. These are the last ${MAX_LISTED}.</p>`}
<ol start="${earlier + 1}">${done.slice(earlier).map(
    ({
      tool,
      input,
      evidence,
      confirmedBy,
      approvedBy,
    }) => html`<li><strong>${tool}</strong> <code>${shorten(showJson(input), MAX_WRITE_CHARS)}</code>
${evidence && quote(readable(evidence))}
<p class="soft">Confirmed by ${confirmedBy}${approvedBy.length > 0 && `, approved by ${approvedBy.join(" and ")}`}</p></li>`,
  )}</ol></details>`;
}
