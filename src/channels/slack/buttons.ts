import type { AnyMessageBlock, Button } from "slack-web-api-client";
import { z } from "zod";
import type { DecisionRequest } from "../../approvals/decide.ts";
import type { ApprovalView } from "../../approvals/view.ts";
import { decision } from "../../run/entries.ts";
import { Refusal } from "../../util/refusal.ts";
import { visible } from "../../util/text.ts";
import { type Occasion, occasion } from "../channel.ts";
import { button } from "./blocks.ts";
import { choicesOf } from "./facts.ts";

// A click brings back the id of its button, which says what was chosen, and that of its block, which
// says on which card. So a card works even if Belay has no memory of posting it.

export const REVIEW = "review";

/** Slack cuts a longer label, and reads markup and emoji names in one. */
const FIT_FOR_A_LABEL = /^[^&<>:\n\t]{1,30}$/;

export function decidingButtons(approval: ApprovalView): Button[] {
  switch (approval.kind) {
    case "action":
    case "budget":
      return [
        button("Approve", "approve", { style: "primary" }),
        button("Deny", "deny", { style: "danger" }),
      ];
    case "outcome":
      return [button("It happened", "happened"), button("It did not: run it again", "not_happened")];
    case "question": {
      const labels = choicesOf(approval).map((choice) => visible(choice.toWellFormed()).trim());
      // All or none, so that one choice can't pass for another's number.
      const fit = labels.every((label) => FIT_FOR_A_LABEL.test(label));
      return labels.map((label, index) => button(fit ? label : `Choice ${index + 1}`, `answer ${index}`));
    }
  }
}

export const buttonRow = (
  { id, digest }: ApprovalView,
  occasion: Occasion,
  deciding: Button[],
): AnyMessageBlock => ({
  type: "actions",
  block_id: `belay ${id} ${digest} ${occasion}`,
  elements: [...deciding, button("Review", REVIEW)],
});

/** Reads the id that `buttonRow` gave its block. */
export const rowId = z
  .string()
  .transform((id) => id.split(" "))
  .pipe(z.tuple([z.literal("belay"), z.string(), z.string(), occasion]))
  .transform(([, approvalId, digest, occasion]) => ({ approvalId, digest, occasion }));

export function decisionOf(actionId: string, approval: ApprovalView): Omit<DecisionRequest, "digest"> {
  const [name, index] = actionId.split(" ");
  const { data } = decision.safeParse(name);
  if (!data) throw new Refusal("invalid_request", "This button is not known. Use Review.");
  return { decision: data, answer: choicesOf(approval)[Number(index)] };
}
