import { agent, defineApp, openai, tool } from "belay-agents";
import { z } from "zod";

const page = tool({
  name: "page",
  description: "Get a page of text.",
  effect: "read",
  input: z.object({ n: z.number(), bytes: z.number() }),
  run: ({ n, bytes }) => `${String(n).padEnd(bytes - 5, ".")}<end>`,
});

export default defineApp({
  name: process.env.APP_NAME,
  agents: [
    agent({
      name: "reader",
      // Large enough that nothing is compacted.
      model: openai("gpt-5.5", { contextWindow: 2_000_000 }),
      instructions: "Read.",
      tools: [page],
      budget: { turns: 200, toolCalls: 500, usd: 1000 },
    }),
  ],
});
