import { openai, tool } from "belay-agents";
import { z } from "zod";
import { INSTRUCTIONS, MODEL, read, TOOL } from "./job.ts";

/** The options of Belay's agent for the job, on any host. */
export const reader = {
  name: "reader",
  model: openai(MODEL, { baseURL: process.env.MODEL_URL, apiKey: "none" }),
  instructions: INSTRUCTIONS,
  tools: [tool({ ...TOOL, effect: "read", input: z.object({ id: z.string() }), run: read })],
  budget: { usd: 100, turns: 1000, toolCalls: 3000 },
};
