import { createAgent, createNetwork, createTool, openai } from "@inngest/agent-kit";
import { z } from "zod";
import { INSTRUCTIONS, MODEL, read, TOOL } from "../job.ts";
import { contestOnInngest } from "./on-inngest.ts";

const reader = createAgent({
  name: "reader",
  system: INSTRUCTIONS,
  model: openai({ model: MODEL, baseUrl: `${process.env.MODEL_URL}/`, apiKey: "none" }),
  tools: [
    createTool({
      ...TOOL,
      parameters: z.object({ id: z.string() }),
      // Outside a step, a tool would run again with each of the function's replays.
      handler: (input, { step }) => step?.run(`read-${input.id}`, () => read(input)),
    }),
  ],
});

const network = createNetwork({
  name: "readers",
  agents: [reader],
  router: ({ lastResult }) => (!lastResult || lastResult.toolCalls.length > 0 ? reader : undefined),
});

await contestOnInngest(async (input) => {
  const { state } = await network.run(input);
  const answer = state.results.at(-1)?.output.at(-1);
  return answer?.type === "text" ? answer.content : answer;
});
