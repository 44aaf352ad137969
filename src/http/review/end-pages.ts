import { html } from "hono/html";
import type { Decided } from "../../approvals/decide.ts";
import { type ApprovalView, describeClosing, type Review } from "../../approvals/view.ts";
import { titleOf } from "../../approvals/wording.ts";
import { page } from "../page.ts";

const shortPage = (title: string, text: string, remark: string): string =>
  page(title, html`<h1>${title}</h1><p>${text}</p><p class="soft">${remark}</p>`);

export function decidedPage({ kind }: ApprovalView, { decision, status }: Decided): string {
  const thanks = {
    approve: ["Approved", "The run goes on."],
    deny:
      kind === "question"
        ? ["Declined", "The agent is told, and goes on without an answer."]
        : ["Denied", kind === "budget" ? "The run stops." : "The call will not run, and the agent is told."],
    answer: ["Answered", "The run goes on."],
    happened: ["Recorded", "The run goes on without repeating the call."],
    not_happened: ["Recorded", "The call runs again, once the first request can no longer land."],
  } as const;
  const [title, text] =
    status === "needs_others" ? ["Recorded", "This also needs someone else's approval."] : thanks[decision];
  return shortPage(title, text, "You can close this page.");
}

/** Without the arguments: an old link is no key to them. */
export function closedPage(approval: ApprovalView, closed: NonNullable<Review["closed"]>): string {
  const text = `“${titleOf(approval)}” It ${describeClosing(closed)}.`;
  return shortPage("Already closed", text, "There is nothing left to decide here.");
}

export const refusedPage = (message: string): string =>
  shortPage("This can't be opened", message, "Nothing was changed.");
