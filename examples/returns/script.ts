import type { ScriptedReply } from "belay-agents/testing";
import type { Order, Policy } from "./shop-client.ts";

/** What the scripted model does in place of a real one. */
export function returnsScript({
  turn,
  results,
}: {
  turn: number;
  results: string[];
}): Exclude<ScriptedReply, string> {
  const call = (name: string, input = {}) => ({ name, input });
  const answer = (decision: string, refundedUsd: number, reply: string) => ({
    text: JSON.stringify({ decision, refundedUsd, reply }),
  });
  if (turn === 1) return { calls: [call("lookup_order"), call("read_policy")] };

  const [orderText = "", policyText = "", , refunded = ""] = results;
  if (orderText.startsWith("Error"))
    return { calls: [call("report_blocked", { lacking: "An order that the shop knows." })] };
  const order: Order = JSON.parse(orderText);
  const { returnWithinDays }: Policy = JSON.parse(policyText);
  if (order.deliveredDaysAgo > returnWithinDays)
    return answer("refused_as_late", 0, `We take returns within ${returnWithinDays} days only.`);

  if (turn === 2) return { calls: [call("create_label")] };
  if (turn === 3) {
    const text = `${order.item}: delivered ${order.deliveredDaysAgo} days ago, so the policy gives a full refund.`;
    return { text, calls: [call("refund", { usd: order.totalUsd, reason: "Returned unused" })] };
  }
  return refunded.includes('"RF-')
    ? answer("accepted", order.totalUsd, "Your return label is on its way, and your refund has been sent.")
    : answer(
        "accepted",
        order.refundedUsd,
        "Your return label is on its way. We will write about the refund.",
      );
}
