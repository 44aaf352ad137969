import { agent, defineApp, tool, webhook } from "belay-agents";
import { z } from "zod";
import { shop } from "./shop.ts";

// Whose order it is comes from the signed webhook. The model can't name another.
const context = z.object({ order: z.string() });

const lookupOrder = tool({
  name: "lookup_order",
  description: "Get the order that the customer is writing about.",
  effect: "read",
  input: z.object({}),
  context,
  run: (_input, { context }) => shop.getOrder(context.order),
});

const refund = tool({
  name: "refund",
  description: "Refund the order, or a part of it.",
  input: z.object({ usd: z.number().positive() }),
  context,
  // The API token's holder decides. To name others, see approvals.md in Belay's docs.
  approval: true,
  run: ({ usd }, { context, operationId }) => shop.refund(context.order, usd, operationId),
});

export default defineApp({
  name: "starter",
  agents: [
    agent({
      name: "support",
      model: "gpt-5.5",
      instructions: "Look up the customer's order. Refund it if it arrived damaged. End with a short reply.",
      context,
      tools: [lookupOrder, refund],
      on: [
        webhook({
          name: "helpdesk",
          sender: "standard",
          secret: process.env.HELPDESK_SECRET,
          payload: z.object({ order: z.string(), message: z.string() }),
          context: ({ order }) => ({ order }),
        }),
      ],
      budget: { usd: 0.5, turns: 10, perDay: { usd: 5 } },
    }),
  ],
});
