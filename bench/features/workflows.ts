import assert from "node:assert/strict";
import { scriptedModel } from "../../node/testing/index.ts";
import { type ApprovalView, type Steps, workflow } from "../../src/index.ts";
import { type BenchApp, inMemory, look, pay, ROOMY, textOf } from "./app.ts";
import { type Clock, type Feature, range } from "./feature.ts";
import { timeRunPages } from "./run-pages.ts";
import { prose } from "./words.ts";

function appOf(clock: Clock, run: (step: Steps) => Promise<number>): Promise<BenchApp> {
  const model = scriptedModel(({ input }) => prose(input.length, 30));
  const job = workflow({
    name: "job",
    tools: [look, pay],
    model,
    budget: ROOMY,
    run: (_, step) => run(step),
  });
  return inMemory(clock, { workflows: [job] });
}

/** Gives how many items were done. */
const forEach =
  (size: number, together: boolean, body: (n: number, step: Steps) => Promise<unknown>) =>
  async (step: Steps): Promise<number> => {
    const results = await step.each("all", range(size), { key: (n) => `item-${n}`, together }, body);
    return results.filter(({ status }) => status === "done").length;
  };

async function lookAndPay(n: number, step: Steps): Promise<unknown> {
  const record = await step.tool(look, { n, words: 20 });
  return step.tool(pay, { n, memo: record.slice(0, 60) });
}

/** As people do: a page of approvals, and then a request for each. Gives how many there were. */
async function approveAll(app: BenchApp): Promise<number> {
  for (let decided = 0; ; ) {
    const open: ApprovalView[] = await app.approvals();
    if (open.length === 0) return decided;
    for (const { id, digest } of open)
      await textOf(app.api(`/v1/approvals/${id}/decision`, { decision: "approve", digest }));
    decided += open.length;
  }
}

async function finish(app: BenchApp, id: string): Promise<{ decided: number; output: unknown }> {
  const decided = await approveAll(app);
  return { decided, output: (await app.ended(id)).output };
}

export const series: Feature = {
  usual: 400,
  unit: "steps",
  async measure(size, clock) {
    const app = await appOf(clock, async (step) => {
      let done = 0;
      for (const n of range(size)) if (await step.run(`step ${n}`, () => prose(n, 20))) done++;
      return done;
    });
    assert.equal((await clock.once("A workflow: steps in series", () => app.run("job"))).output, size);
  },
};

export const table: Feature = {
  usual: 400,
  unit: "items",
  async measure(size, clock) {
    const app = await appOf(clock, forEach(size, true, lookAndPay));
    const { id } = await clock.once("A fan-out, up to its tables", () => app.run("job"));
    await timeRunPages(clock, app, { kind: "An open workflow", id, last: `item-${size - 1}` });
    const { output } = await clock.once("Approving the tables, to the end", () => finish(app, id));
    assert.equal(output, size);
    // This waits for the seal, which would otherwise share the page's time.
    await textOf(app.api(`/v1/runs/${id}/acceptance`, { accepted: true }));
    await clock.warm("A finished workflow: its page", app.get(`/runs/${id}`), 'id="timeline"');
  },
};

export const models: Feature = {
  usual: 100,
  unit: "items",
  async measure(size, clock) {
    const ask = (n: number, step: Steps) =>
      step.model("sum up", { instructions: "Sum up.", input: prose(n, 80) });
    const app = await appOf(clock, forEach(size, true, ask));
    const run = await clock.once("A fan-out of model steps", async () => app.ended(await app.start("job")));
    assert.deepEqual([run.output, run.usage.turns], [size, size]);
  },
};

export const approvals: Feature = {
  usual: 100,
  unit: "items",
  async measure(size, clock) {
    const app = await appOf(clock, forEach(size, false, lookAndPay));
    const { id } = await clock.once("A fan-out, up to an approval for each item", () => app.run("job"));
    const ended = await clock.once("Approving each in turn, to the end", () => finish(app, id));
    assert.deepEqual(ended, { decided: size, output: size });
  },
};
