import { agent, classifyHttp, defineApp, type Reconciled, tool, webhook } from "belay-agents";
import { z } from "zod";
import { type Order, type Policy, shop } from "./shop-client.ts";

// Whose order it is comes from the signed webhook. The model can't name another.
const context = z.object({ order: z.string() });

const getOrder = (order: string, signal: AbortSignal): Promise<Order> =>
  shop(`/orders/${encodeURIComponent(order)}`, { signal });

async function isInTime(order: string, signal: AbortSignal): Promise<[inTime: boolean, why: string]> {
  const { deliveredDaysAgo } = await getOrder(order, signal);
  const { returnWithinDays } = await shop<Policy>("/policy", { signal });
  const why = `It was delivered ${deliveredDaysAgo} days ago, and the period is ${returnWithinDays} days.`;
  return [deliveredDaysAgo <= returnWithinDays, why];
}

async function findByReference(path: string, reference: string, signal: AbortSignal): Promise<Reconciled> {
  const [result] = await shop<unknown[]>(`${path}?reference=${reference}`, { signal });
  return result ? { happened: true, result } : { happened: false };
}

const lookupOrder = tool({
  name: "lookup_order",
  description: "Get the order that the customer is writing about.",
  effect: "read",
  input: z.object({}),
  context,
  run: (_input, { context, signal }) => getOrder(context.order, signal),
  classify: classifyHttp,
});

const readPolicy = tool({
  name: "read_policy",
  description: "Get the shop's return policy.",
  effect: "read",
  input: z.object({}),
  run: (_input, { signal }) => shop("/policy", { signal }),
});

const createLabel = tool({
  name: "create_label",
  description: "Buy a prepaid return label and email it to the customer.",
  input: z.object({}),
  context,
  async allow(_input, { context, signal }) {
    const [inTime, why] = await isInTime(context.order, signal);
    return inTime || why;
  },
  approval: false,
  timeout: "3s",
  recheck: async (_input, { context, signal }) =>
    (await getOrder(context.order, signal)).labels === 0 || "The order has a label already.",
  run: (_input, { context, operationId, signal }) =>
    shop("/labels", { body: { order: context.order, reference: operationId }, signal }),
  reconcile: (_input, { operationId, signal }) => findByReference("/labels", operationId, signal),
  classify: classifyHttp,
});

const refund = tool({
  name: "refund",
  description: "Refund the order, or a part of it, to its original payment method.",
  input: z.object({ usd: z.number().positive(), reason: z.string() }),
  context,
  async allow({ usd }, { context, signal }) {
    if (usd > (await getOrder(context.order, signal)).totalUsd) return "That is more than the order cost.";
    const [inTime, why] = await isInTime(context.order, signal);
    return inTime || why;
  },
  approval: ({ usd }) => usd > 50 && { approvers: ["lead"], expiresIn: "2d" },
  recheck: async (_input, { context, signal }) =>
    (await getOrder(context.order, signal)).refundedUsd === 0 || "The order has been refunded already.",
  run: ({ usd }, { context, operationId, signal }) =>
    shop("/refunds", { body: { order: context.order, usd, reference: operationId }, signal }),
  reconcile: (_input, { operationId, signal }) => findByReference("/refunds", operationId, signal),
  classify: classifyHttp,
});

export default defineApp({
  people: { lead: { email: "lead@shop.example" } },
  agents: [
    agent({
      name: "returns",
      model: "gpt-5.5",
      instructions:
        "Settle the customer's return under the shop's policy. Look up the order and the policy first. " +
        "If the return is allowed, make a label, then refund. If the item has been used, report that you " +
        "are blocked: no check can confirm that, so a person decides.",
      context,
      tools: [lookupOrder, readPolicy, createLabel, refund],
      output: z.object({
        decision: z.enum(["accepted", "refused_as_late"]),
        refundedUsd: z.number().describe("In all, for this order. 0 if the refund was not approved."),
        reply: z.string().describe("A short reply to the customer."),
      }),
      done: [
        {
          name: "the shop shows the label and the refund, or neither for a refusal",
          async run({ decision, refundedUsd }, { context, signal }) {
            const order = await getOrder(context.order, signal);
            const fits = decision === "accepted" ? order.labels === 1 : order.labels + refundedUsd === 0;
            return (
              (fits && order.refundedUsd === refundedUsd) ||
              `The shop shows ${order.labels} label(s) and ${order.refundedUsd} USD refunded.`
            );
          },
        },
        {
          name: "the decision follows the return period",
          async run({ decision }, { context, signal }) {
            const [inTime, why] = await isInTime(context.order, signal);
            return inTime === (decision === "accepted") || why;
          },
        },
        {
          name: "an accepted return is refunded in full, unless a person decided otherwise",
          async run({ decision }, { context, declined, report, signal }) {
            const { totalUsd, refundedUsd } = await getOrder(context.order, signal);
            const approved = report.done.some(
              ({ tool, approvedBy }) => tool === "refund" && approvedBy?.length,
            );
            if (decision !== "accepted" || approved || declined.includes("refund")) return true;
            return refundedUsd === totalUsd || `Nobody has declined a refund of ${totalUsd} USD.`;
          },
        },
      ],
      on: [
        webhook({
          name: "helpdesk",
          sender: "standard",
          secret: process.env.HELPDESK_SECRET,
          payload: z.object({ order: z.string(), message: z.string() }),
          context: ({ order }) => ({ order }),
        }),
      ],
      budget: { usd: 0.5, turns: 20, perStep: { time: "90s" }, perDay: { usd: 25 } },
    }),
  ],
});
