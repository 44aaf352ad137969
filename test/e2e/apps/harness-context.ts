import { agent, defineApp, openai, tool } from "belay-agents";
import { z } from "zod";

const page = tool({
  name: "page",
  description: "Get a page of text.",
  effect: "read",
  input: z.object({ n: z.number() }),
  run: ({ n }) => `page ${n} `.padEnd(8000, "."),
});

const scan = tool({
  name: "scan",
  description: "Look at the bill.",
  effect: "read",
  input: z.object({}),
  async run(_input, { files, note }) {
    await files.write("copy.pdf", await files.read("bill.pdf"));
    files.show("copy.pdf");
    note("The bill was scanned.");
    return "page 0 is the bill.";
  },
});

const contextWindow = 20_000;

export default defineApp({
  name: process.env.APP_NAME,
  agents: [
    agent({
      name: "reader",
      model: openai("gpt-5.5", { api: "responses", contextWindow }),
      fallbackModel: openai("gpt-4o", { api: "chat", contextWindow }),
      summaryModel: "gpt-5-nano",
      instructions: "Read.",
      tools: [page, scan],
      budget: { usd: 10 },
    }),
  ],
});
