import type { ScriptedReply } from "belay-agents/testing";
import type { Order } from "./shop-client.ts";

/** What the scripted model does in place of a real one. */
export function returnsScript({
  turn,
  results,
}: {
  turn: number;
  results: string[];
}): Exclude<ScriptedReply, string> {
  const call = (name: string, input = {}) => ({ name, input });
  if (turn === 1) return { calls: [call("lookup_order"), call("read_policy")] };

  const [orderText = "", policyText = "", , refunded = ""] = results;
  if (orderText.startsWith("Error")) return { text: "We could not find that order." };
  const order: Order = JSON.parse(orderText);
  const { returnWithinDays }: { returnWithinDays: number } = JSON.parse(policyText);
  if (order.deliveredDaysAgo > returnWithinDays)
    return { text: `We take returns within ${returnWithinDays} days only.` };

  if (turn === 2) return { calls: [call("create_label")] };
  if (turn === 3) {
    const text = `${order.item}: delivered ${order.deliveredDaysAgo} days ago, so the policy gives a full refund.`;
    return { text, calls: [call("refund", { usd: order.totalUsd, reason: "Returned unused" })] };
  }
  const refund = refunded.includes('"RF-')
    ? "your refund has been sent"
    : "we will write to you about the refund";
  return { text: `Your return label is on its way, and ${refund}.` };
}
