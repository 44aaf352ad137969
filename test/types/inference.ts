// Checked by `npm run typecheck`. Each expected error fails the check if it goes away.
import { agent, event, type Tool, tool, webhook, workflow } from "belay-agents";
import { expectTypeOf } from "vitest";
import { z } from "zod";

const context = z.object({ customer: z.string(), since: z.iso.date().transform((day) => new Date(day)) });
const base = { name: "clerk", model: "gpt-5.5", instructions: "Help." };

const refund = tool({
  name: "refund",
  description: "Refund.",
  input: z.object({ usd: z.number(), note: z.string().default("") }),
  context: context.pick({ customer: true }),
  approval: ({ usd }) => usd > 50 && { approvers: ["lead"], expiresIn: "2d" },
  run(input, call) {
    expectTypeOf(input).toEqualTypeOf<{ usd: number; note: string }>();
    expectTypeOf(call.context).toEqualTypeOf<{ customer: string }>();
  },
  reconcile: async (_input, { operationId }) =>
    operationId ? { happened: true, result: 1 } : { happened: false },
});

const plain = tool({ name: "plain", description: "Plain.", input: z.object({}), run() {} });
expectTypeOf(plain).toExtend<Tool>();

agent({
  ...base,
  context,
  instructions: ({ since }) => `Since ${since.getUTCFullYear()}.`,
  tools: [refund, plain],
  budget: { perDay: { usd: 5, key: ({ customer }) => customer } },
  on: [
    webhook({
      name: "desk",
      sender: "github",
      secret: process.env.SECRET,
      payload: z.object({ id: z.string() }),
      context: ({ id }) => ({ customer: id, since: "2020-01-01" }),
    }),
  ],
});

agent({ ...base, tools: [plain], on: [webhook({ name: "desk", sender: "standard", secret: "whsec_AA==" })] });

// @ts-expect-error: the tool needs a customer
agent({ ...base, context: z.object({ repo: z.string() }), tools: [refund] });

agent({
  ...base,
  context,
  // @ts-expect-error: the webhook gives no `since`
  on: [webhook({ name: "desk", sender: "github", secret: "s", context: () => ({ customer: "c" }) })],
});

// @ts-expect-error: not a duration
agent({ ...base, budget: { time: "soon" } });

// @ts-expect-error: the input has no such field
tool({ name: "t", description: "T.", input: z.object({ usd: z.number() }), run: ({ eur }) => eur });

agent({
  ...base,
  context,
  output: z.object({ usd: z.number() }),
  done: [
    {
      name: "typed",
      run(output, run) {
        expectTypeOf(output).toEqualTypeOf<{ usd: number }>();
        expectTypeOf(run.context.since).toEqualTypeOf<Date>();
        return true;
      },
    },
    { name: "reviewed", review: "It is fair." },
  ],
});

agent({ ...base, done: [{ name: "text", run: (answer) => answer.includes("RF-") }] });

const send = tool({
  name: "send",
  description: "Send.",
  input: z.object({ to: z.string(), text: z.string(), urgent: z.boolean().default(false) }),
  bind: { to: () => "lead@shop.example" },
  run: async () => ({ at: new Date() }),
});
const counter = agent({ ...base, output: z.object({ count: z.number() }) });

workflow({
  name: "job",
  input: z.object({ ids: z.array(z.number()) }),
  context,
  tools: [send, refund],
  waitsFor: { paid: event("paid", { payload: z.object({ usd: z.number() }) }) },
  async run({ ids }, step) {
    expectTypeOf(step.context.since).toEqualTypeOf<Date>();
    expectTypeOf(await step.tool(send, { text: "Hello." })).toEqualTypeOf<{ at: string }>();
    expectTypeOf(await step.agent("count", counter, ids)).toEqualTypeOf<{ count: number }>();
    expectTypeOf(await step.model("ask", { instructions: "", input: ids })).toEqualTypeOf<string>();
    expectTypeOf(await step.waitFor("paid")).toEqualTypeOf<{ usd: number } | undefined>();
    // @ts-expect-error: usd is missing.
    await step.tool(refund, {});
    // @ts-expect-error: it is not under waitsFor.
    await step.waitFor("shipped");
    const [first] = await step.each("all", ids, { key: (id) => id }, (id, step) =>
      step.run("half", () => id / 2),
    );
    return { half: first?.status === "done" ? first.value : 0 };
  },
  done: [{ name: "whole", run: ({ half }) => Number.isInteger(half) }],
});
