import { html } from "hono/html";
import type { Decided } from "../../approvals/decide.ts";
import type { ApprovalView, Review } from "../../approvals/view.ts";
import { describeEnding, describeShare, titleOf } from "../../approvals/wording.ts";
import { page } from "../page.ts";

const shortPage = (title: string, text: string, remark: string): string =>
  page(title, html`<h1>${title}</h1><p>${text}</p><p class="soft">${remark}</p>`);

export function decidedPage(
  { kind, rows }: ApprovalView,
  { decision, status }: Decided,
  except: string[] = [],
): string {
  const notRun = rows
    ? `None of the ${rows.length} calls will run.`
    : "The call will not run, and the agent is told.";
  const thanks = {
    approve: ["Approved", "The run goes on."],
    deny:
      kind === "question"
        ? ["Declined", "The agent is told, and goes on without an answer."]
        : ["Denied", kind === "budget" ? "The run stops." : notRun],
    answer: ["Answered", "The run goes on."],
    happened: ["Recorded", "The run goes on without repeating the call."],
    not_happened: ["Recorded", "The call runs again, once the first request can no longer land."],
  } as const;
  const [title, text] =
    status === "needs_others" ? ["Recorded", "This also needs someone else's approval."] : thanks[decision];
  const leftOut = rows?.filter(({ digest, untickedBy }) => untickedBy || except.includes(digest)).length ?? 0;
  const share = rows && decision === "approve" ? `You approved ${describeShare(rows.length, leftOut)}. ` : "";
  return shortPage(title, `${share}${text}`, "You can close this page.");
}

/** Without the arguments: an old link is no key to them. */
export function closedPage(approval: ApprovalView, closed: NonNullable<Review["closed"]>): string {
  const text = `“${titleOf(approval)}” It ${describeEnding(approval, closed)}.`;
  return shortPage("Already closed", text, "There is nothing left to decide here.");
}

export const refusedPage = (message: string): string =>
  shortPage("This can't be opened", message, "Nothing was changed.");
