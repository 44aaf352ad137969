import { defineApp, event, tool, workflow } from "belay-agents";
import { z } from "zod";

const bank = (path, init) =>
  fetch(`${process.env.BANK_URL}${path}`, init).then((response) => response.json());

const pay = tool({
  name: "pay",
  description: "Pay a supplier.",
  input: z.object({ to: z.number(), note: z.string() }),
  timeout: "5s",
  run: (input, { operationId, signal }) =>
    bank("/payments", { method: "POST", body: JSON.stringify({ ...input, operationId }), signal }),
  async reconcile(_input, { operationId, signal }) {
    const [result] = await bank(`/payments/${operationId}`, { signal });
    return result ? { happened: true, result } : { happened: false };
  },
});

export default defineApp({
  name: process.env.APP_NAME,
  workflows: [
    workflow({
      name: "ordering",
      model: "gpt-5.5",
      tools: [pay],
      waitsFor: { delivered: event("delivered") },
      async run(_input, step) {
        const suppliers = await step.run("suppliers", () => [1, 2, 3, 4, 5, 6]);
        const results = await step.each(
          "pay all",
          suppliers,
          { key: (to) => to, concurrency: 2 },
          async (to, step) => {
            const note = await step.model("note", { instructions: "Write a note.", input: to });
            return (await step.tool(pay, { to, note })).note;
          },
        );
        await step.sleep("settle", "200ms");
        return [results.map(({ value }) => value), await step.waitFor("delivered")];
      },
    }),
  ],
});
