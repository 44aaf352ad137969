import { agent, defineApp, notes, plan, skills, tool, workspace } from "belay-agents";
import { shell } from "belay-agents/shell";
import { z } from "zod";

const send = tool({
  name: "send",
  description: "Send the total to accounting.",
  input: z.object({}),
  approval: false,
  run: async (_input, { files }) => `Sent: ${await files.text("total.txt")}`,
});

export default defineApp({
  name: process.env.APP_NAME,
  agents: [
    agent({
      name: "bookkeeper",
      model: "gpt-5.5",
      instructions: "Keep the books.",
      tools: [send],
      use: [
        workspace({ files: { "invoices.csv": "\uFEFFid,eur\r\n1,40\r\n2,1\r\n" } }),
        shell({ timeout: "30s" }),
        skills(),
        plan({ approval: true }),
        notes(),
      ],
    }),
  ],
});
