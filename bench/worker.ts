import { agent, defineApp, openai, tool } from "belay-agents";
import { worker } from "belay-agents/worker";
import { z } from "zod";
import { INSTRUCTIONS, MODEL, read, TOOL } from "./job.ts";

const app = defineApp({
  name: process.env.APP_NAME,
  agents: [
    agent({
      name: "reader",
      model: openai(MODEL, { baseURL: process.env.MODEL_URL, apiKey: "none" }),
      instructions: INSTRUCTIONS,
      tools: [tool({ ...TOOL, effect: "read", input: z.object({ id: z.string() }), run: read })],
      budget: { usd: 100, turns: 1000, toolCalls: 3000 },
    }),
  ],
});

export default worker(app);
