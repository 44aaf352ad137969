import { agent, cron, defineApp, tool } from "belay-agents";
import { z } from "zod";
import { figuresOf, type Source } from "./figures.ts";
import { render } from "./render.ts";

const SOURCES: Source[] = [
  { file: "web-shop.csv" },
  { file: "stores.csv" },
  { file: "wholesale.csv" },
  { file: "marketplace.csv" },
];
const REPORT = "report.md";

const context = z.object({ from: z.iso.date(), to: z.iso.date() });
const daysBefore = (time: Date, days: number): string =>
  new Date(time.getTime() - days * 86_400_000).toISOString().slice(0, 10);

const readFigures = tool({
  name: "read_figures",
  description: "Get the week's totals, and what is wrong with the sources.",
  effect: "read",
  untrusted: true,
  input: z.object({}),
  context,
  run: (_input, { context, signal }) => figuresOf(SOURCES, context, signal),
});

// With no digits the model can't add a sum of its own, and with no markup it can't pass on a file's.
const isPlainProse = (text: string): boolean =>
  /^\p{L}[\p{L} .,;:'’()-]*$/u.test(text) && !/www\./i.test(text);

const writeReport = tool({
  name: "write_report",
  description: `Write ${REPORT}: your summary, and below it the flags, totals and sources.`,
  effect: "local",
  input: z.object({
    summary: z
      .string()
      .max(600)
      .refine(isPlainProse, "Use words only: no digits, links or markup.")
      .describe("Words only, with no digits."),
  }),
  context,
  async run({ summary }, { context, files, flag, signal }) {
    const figures = await figuresOf(SOURCES, context, signal);
    for (const { about, detail } of figures.flags) flag(`${about}: ${detail}`);
    await files.write(
      REPORT,
      `# Week of ${context.from} to ${context.to}\n\n${summary}\n\n${render(figures)}`,
    );
    return `Wrote ${REPORT}.`;
  },
});

export default defineApp({
  agents: [
    agent({
      name: "weekly-report",
      model: "gpt-5.5",
      instructions:
        "Read the week's figures, and write the report. In two or three sentences, tell the reader what " +
        "can be relied on and what must be chased.",
      context,
      tools: [readFigures, writeReport],
      output: z.object({ flagged: z.array(z.string()).describe("The `about` of every flag.") }),
      done: [
        {
          name: `${REPORT} agrees with the files on the drive`,
          async run(_output, { context, files, signal }) {
            const figures = render(await figuresOf(SOURCES, context, signal));
            return (await files.text(REPORT)).endsWith(figures) || "The files have changed. Write it again.";
          },
        },
        {
          name: "the result names everything that is flagged",
          async run({ flagged }, { context, signal }) {
            const names = (await figuresOf(SOURCES, context, signal)).flags.map(({ about }) => about);
            return (
              String(flagged.toSorted()) === String(names.sort()) || `Flagged are: ${JSON.stringify(names)}.`
            );
          },
        },
      ],
      on: [
        cron("0 7 * * MON", {
          timezone: "Europe/Berlin",
          input: "Write the report for last week.",
          context: ({ slot }) => ({ from: daysBefore(slot, 7), to: daysBefore(slot, 1) }),
        }),
      ],
      budget: { usd: 0.3, turns: 10 },
    }),
  ],
});
