import { formatUsd } from "../budget/money.ts";
import type { Occasion } from "../channels/channel.ts";
import type { RunView } from "../records/view.ts";
import { moreBudget } from "../run/entries.ts";
import type { ApprovalView } from "./view.ts";

// What the page, the card and the mail say alike. All of it is plain text.

export function titleOf({ kind, tool, agent }: ApprovalView, occasion: Occasion = "new"): string {
  const title = {
    action: `Approve ${tool}?`,
    outcome: `Did ${tool} happen?`,
    question: `${agent} has a question`,
    budget: `More budget for ${agent}?`,
  }[kind];
  return `${{ new: "", reminder: "Reminder: ", escalation: "Escalated: " }[occasion]}${title}`;
}

/** For an approval whose kind is "budget". */
export function describeBudget({ input }: ApprovalView): string {
  const { limit, more, reason } = moreBudget.parse(input);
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
