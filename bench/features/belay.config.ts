// The app that the built command is timed with.
import { agent, defineApp, tool } from "belay-agents";
import { scriptedModel } from "belay-agents/testing";
import { z } from "zod";
import { prose } from "./words.ts";

const look = tool({
  name: "look",
  description: "Read a record.",
  effect: "read",
  input: z.object({ n: z.number() }),
  run: ({ n }) => prose(n, 100),
});

const model = scriptedModel(({ turn, input }) =>
  turn < 5 ? { calls: [{ name: "look", input: { n: input.length + turn } }] } : "Done.",
);

export default defineApp({
  agents: Array.from({ length: Number(process.env.AGENTS ?? 5) }, (_, n) =>
    agent({ name: `clerk-${n}`, instructions: prose(n, 200), model, tools: [look] }),
  ),
});
