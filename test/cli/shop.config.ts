import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { agent, askPerson, cron, defineApp, event, subagents, tool, webhook, workflow } from "belay-agents";
import { scriptedModel } from "belay-agents/testing";
import { z } from "zod";

console.log("The config says hello.");

const input = z.looseObject({});
const refund = tool({ name: "refund", description: "Refund.", input, run: (given) => given });
const post = tool({
  name: "post",
  description: "Post.",
  input,
  approval: false,
  run() {
    throw new Error("The line went dead.");
  },
});
const hold = tool({
  name: "hold",
  description: "Wait for a file to appear.",
  input,
  effect: "read",
  async run({ file }) {
    console.log("Holding.");
    while (!existsSync(file)) await sleep(20);
    return "released";
  },
});

/** Makes the call that its input names under `call`, and answers with the result. Any other input it echoes. */
const model = scriptedModel(({ turn, input, results }) => {
  const call = input.startsWith('{"call"') && JSON.parse(input);
  if (!call) return `Heard: ${input}`;
  return turn === 1 ? { calls: [{ name: call.call, input: call.with }] } : `Got: ${results.at(-1)}`;
});
const base = { model, instructions: "Help.", tools: [refund, post, hold, askPerson()] };

export default defineApp({
  tokens: { reader: { role: "read", secret: "a-token-that-only-reads" } },
  agents: [
    agent({
      ...base,
      name: "clerk",
      use: [subagents()],
      on: [
        event("order.placed"),
        webhook({ name: "desk", sender: "github", secret: "a-secret-of-the-desk" }),
        ...(process.env.SHOP_CRON ? [cron("0 6 * * *")] : []),
      ],
    }),
    agent({ ...base, name: "hasty", budget: { turns: 1 } }),
  ],
  workflows: [
    workflow({
      name: "bulk",
      tools: [refund],
      input: z.object({ size: z.number() }),
      async run({ size }, step) {
        if (size < 0) throw new Error("No such size.");
        const items = Array.from({ length: size }, (_, index) => ({ n: index + 1 }));
        const results = await step.each("refund all", items, {}, (item, step) => step.tool(refund, item));
        return results.flatMap(({ item, status }) => (status === "done" ? [] : item.n));
      },
    }),
  ],
});
