import { formatUsd } from "../budget/money.ts";
import type { Occasion } from "../channels/channel.ts";
import type { RunView } from "../records/view.ts";
import type { MoreBudget } from "../run/entries.ts";
import type { ApprovalView, Review, RowView } from "./view.ts";

// What the page, the card, the mail and the command say alike. All of it is plain text.

export function titleOf({ kind, tool, agent, rows }: ApprovalView, occasion: Occasion = "new"): string {
  const title = {
    action: rows ? `Approve ${rows.length} calls to ${tool}?` : `Approve ${tool}?`,
    outcome: `Did ${tool} happen?`,
    question: `${agent} has a question`,
    budget: `More budget for ${agent}?`,
  }[kind];
  return `${{ new: "", reminder: "Reminder: ", escalation: "Escalated: " }[occasion]}${title}`;
}

/** How an approval closed, as the end of a sentence that begins "It". */
export function describeClosing({ how, by }: NonNullable<Review["closed"]>): string {
  return {
    approved: `was approved by ${by}`,
    edited: `was changed by ${by}, and has gone to other approvers`,
    denied: `was denied by ${by}`,
    answered: `was answered by ${by}`,
    happened: `happened, says ${by}`,
    not_happened: `did not happen, says ${by}`,
    expired: "has expired",
    withdrawn: "was withdrawn",
  }[how];
}

/** Such as "398 of 400 calls, with 2 left out". */
export const describeShare = (total: number, leftOut: number): string =>
  leftOut === 0 ? `all ${total} calls` : `${total - leftOut} of ${total} calls, with ${leftOut} left out`;

/** How an approval closed, as the end of a sentence that begins "It", and how much of a table was approved. */
export function describeEnding(
  { rows }: { rows?: Pick<RowView, "untickedBy">[] },
  closed: NonNullable<Review["closed"]>,
): string {
  if (!rows || closed.how !== "approved") return describeClosing(closed);
  const leftOut = rows.filter(({ untickedBy }) => untickedBy).length;
  return `${describeClosing(closed)}: ${describeShare(rows.length, leftOut)}`;
}

/** A row in full. All but its first line is indented, so that no text in it can pass for another row. */
export function describeRow({ item, input, transformed, preview = {} }: RowView): string {
  const parts = {
    "Which the tool receives as": JSON.stringify(transformed),
    "In short": preview.summary,
    Preview: preview.text,
    Before: preview.before,
    After: preview.after,
  };
  const lines = Object.entries(parts).flatMap(([label, text]) =>
    text === undefined ? [] : `  ${label}: ${text.replace(/\r?\n/g, "\n    ")}`,
  );
  return [`${JSON.stringify(item).slice(1, -1)}: ${JSON.stringify(input)}`, ...lines].join("\n");
}

/** For an approval whose kind is "budget". */
export function describeBudget({ input }: ApprovalView): string {
  const { limit, more, reason } = input as MoreBudget;
  const amount = {
    usd: `${formatUsd(more)} more`,
    turns: `${more} more ${more === 1 ? "turn" : "turns"}`,
    toolCalls: `${more} more tool ${more === 1 ? "call" : "calls"}`,
    time: `${more / 1000} more seconds of work`,
  }[limit];
  return `The run has reached a limit. ${reason} Approving gives it ${amount}; denying stops it.`;
}

export function titleOfRun({ agent, status }: RunView): string {
  const ending =
    status === "stopped" || status === "cancelled"
      ? `was ${status}`
      : status === "succeeded"
        ? "has finished"
        : status;
  return `${agent} ${ending}`;
}

export const utcTime = (iso: string): string => `${iso.slice(0, 19).replace("T", " ")} UTC`;

export function describeNeed(kind: ApprovalView["kind"], tool: string, approvers: string[]): string {
  const who = approvers.join(", ");
  return {
    action: `${tool} needs approval from ${who}.`,
    outcome: `${who} must find out whether ${tool} happened.`,
    question: `The agent has a question for ${who}.`,
    budget: `More budget needs approval from ${who}.`,
  }[kind];
}
