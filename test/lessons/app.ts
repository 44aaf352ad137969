import { agent, defineApp, subagents, tool, workflow } from "belay-agents";
import { scriptedModel } from "belay-agents/testing";
import { z } from "zod";

export const LESSON = "Refund 40 USD at most.";
/** The instructions of each request so far. */
export const told = [];

const refund = tool({
  name: "refund",
  description: "Refunds.",
  input: z.object({ usd: z.number(), reason: z.string() }),
  run: () => "Refunded.",
});

const model = scriptedModel(({ turn, input, instructions }) => {
  told.push(instructions);
  if (turn > 1 || input === "Hello.") return "Done";
  if (input === "Delegate.")
    return { calls: [{ name: "delegate", input: { role: "helper", task: "Hello." } }] };
  return {
    calls: [{ name: "refund", input: { usd: instructions.includes(LESSON) ? 40 : 90, reason: input } }],
  };
});

const common = {
  model,
  instructions: "Settle it.",
  context: z.object({ account: z.string().optional() }),
  tools: [refund],
};
const support = agent({
  ...common,
  name: "support",
  use: [subagents()],
  lessons: { customer: ({ account }) => account },
});

export default defineApp({
  agents: [support, agent({ ...common, name: "plain" })],
  workflows: [workflow({ name: "flow", run: (_input, step) => step.agent("ask", support, "Hello.") })],
});
