import { agent, capability, defineApp, subagents, tool } from "belay-agents";
import { z } from "zod";

const pay = tool({
  name: "pay",
  description: "Pay the customer.",
  input: z.object({ to: z.string() }),
  bind: { to: ({ customer }) => customer },
  approval: () => ({ approvers: ["lead"] }),
  run: async ({ to }, { secret, signal }) =>
    fetch(`${process.env.BANK_URL}/payments`, {
      method: "POST",
      body: JSON.stringify({ to, key: await secret("bank") }),
      signal,
    }),
});

const bank = capability({
  name: "bank",
  tools: [pay],
  secrets: { bank: ({ customer }) => `the-key-of-${customer}` },
  beforeRun: ({ state, depth }) => state.set("depth", depth, { shown: true }),
});

export default defineApp({
  name: process.env.APP_NAME,
  people: { lead: {} },
  agents: [agent({ name: "boss", model: "gpt-5.5", instructions: "Delegate.", use: [bank, subagents()] })],
});
