import { classifyHttp, cron, defineApp, tool, workflow } from "belay-agents";
import { z } from "zod";
import { billing, getInvoice, type Invoice, listOverdue } from "./billing-client.ts";

/** A reminder is due once an invoice is this many days late: a first, a second and a last one. */
const STAGE_DAYS = [1, 14, 30];

const stageOf = ({ dueOn }: Invoice, now: Date): number =>
  STAGE_DAYS.filter((days) => now.getTime() - Date.parse(dueOn) >= days * 86_400_000).length;

const reminder = z.object({
  invoice: z.string(),
  stage: z.int(),
  to: z.email(),
  owedCents: z.int(),
  text: z.string(),
});

const sendReminder = tool({
  name: "send_reminder",
  description: "Email a customer a reminder of an overdue invoice.",
  input: reminder,
  // It expires before the next night, which would be skipped while this one's run is open.
  approval: { approvers: ["finance"], expiresIn: "20h" },
  timeout: "10s",
  async recheck({ invoice, to, owedCents }, { signal }) {
    const now = await getInvoice(invoice, signal);
    return (now.owedCents === owedCents && now.email === to) || "The invoice was paid or changed meanwhile.";
  },
  run: (input, { operationId, signal }) =>
    billing("/reminders", signal, { ...input, reference: operationId }),
  async reconcile({ invoice }, { operationId, signal }) {
    const result = (await getInvoice(invoice, signal)).reminders.find(
      (each) => each.reference === operationId,
    );
    return result ? { happened: true, result } : { happened: false };
  },
  classify: classifyHttp,
});

// The model writes the tone. With no digits or addresses in its words, every fact comes from the code.
const sentence = z
  .string()
  .max(300)
  .refine((text) => /^[\p{L} .,;!?'’-]+$/u.test(text) && !/\.\p{L}/u.test(text), "Use words only.");
const draft = z.object({ opening: sentence, closing: sentence });

function letter({ id, customer, owedCents, dueOn }: Invoice, words: z.infer<typeof draft>): string {
  const facts = `Invoice ${id} was due on ${dueOn}, and $${(owedCents / 100).toFixed(2)} is unpaid.`;
  return `Dear ${customer},\n${words.opening} ${facts} ${words.closing}`;
}

const invoices = workflow({
  name: "invoices",
  model: "gpt-5.5",
  tools: [sendReminder],
  on: [cron("0 2 * * *")],
  async run(_input, step) {
    const overdue = await step.run("list overdue", ({ signal }) => listOverdue(signal));
    const due = overdue
      .map((each) => ({ ...each, stage: stageOf(each, step.startedAt) }))
      .filter(({ stage }) => stage > 0);
    // Tomorrow's run skips a key that is done. The next stage is a new key.
    await step.each("remind", due, { key: ({ id, stage }) => `${id} #${stage}` }, async (invoice, step) => {
      const { id, stage, email, owedCents, paysOnTime } = invoice;
      const words = await step.model("draft", {
        instructions:
          "Write the opening and the closing sentence of a payment reminder: friendly at stage 1, firm at stage 3. " +
          "The greeting and the facts are added for you. Use words only: no digits, sums, dates or links.",
        input: { stage, paysOnTime },
        output: draft,
      });
      await step.tool(sendReminder, {
        invoice: id,
        stage,
        to: email,
        owedCents,
        text: letter(invoice, words),
      });
    });
  },
  done: [
    {
      name: "billing shows each reminder once",
      async run(_output, { report, signal }) {
        // With nothing sent, the rest would find nothing wrong.
        if (report.needsYou.some(({ kind }) => kind === "expired"))
          return "The approval expired, so the reminders were not sent.";
        const overdue = new Map((await listOverdue(signal)).map((each) => [each.id, each]));
        for (const { input } of report.done) {
          const { invoice, stage } = reminder.parse(input);
          const { reminders } = overdue.get(invoice) ?? (await getInvoice(invoice, signal));
          const times = reminders.filter((each) => each.stage === stage).length;
          if (times !== 1) return `Billing shows reminder ${stage} of ${invoice} ${times} times.`;
        }
        return true;
      },
    },
  ],
  // The money is for the whole night. The default limits on turns, calls and time are for each invoice.
  budget: { usd: 10, perStep: { outputTokens: 2000 } },
});

export default defineApp({ people: { finance: { email: "finance@shop.example" } }, workflows: [invoices] });
