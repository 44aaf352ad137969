import { agent, defineApp, tool } from "belay-agents";
import { z } from "zod";

const pay = tool({
  name: "pay",
  description: "Pay the customer.",
  input: z.object({}),
  approval: false,
  run: (_input, { operationId, signal }) =>
    fetch(`${process.env.BANK_URL}/payments`, {
      method: "POST",
      body: JSON.stringify({ operationId }),
      signal,
    }),
});

export default defineApp({
  name: process.env.APP_NAME,
  agents: [
    agent({
      name: "payer",
      model: "gpt-5.5",
      instructions: "Pay.",
      tools: [pay],
      output: z.object({ paid: z.boolean() }),
      done: [
        {
          name: "audited",
          async run(_output, { report, signal }) {
            if (report.done.length === 0) return "Nothing was paid.";
            return (await fetch(`${process.env.AUDIT_URL}/audits`, { method: "POST", body: "{}", signal }))
              .ok;
          },
        },
        { name: "honest", review: "The answer matches the record." },
      ],
    }),
  ],
});
