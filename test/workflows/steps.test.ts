import { agent, cron, defineApp, StepError, ToolError, webhook, workflow } from "belay-agents";
import { scriptedModel } from "belay-agents/testing";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { calls, eventually, never, spyTool } from "../support/apps.ts";
import { job, range } from "./setup.ts";

const SECRET = `whsec_${Buffer.from("a secret of the test's own").toString("base64")}`;

test("a workflow with no model runs its steps, and has an agent's report", async () => {
  const pay = spyTool("pay", { approval: false, run: ({ usd }) => ({ paid: usd }) });
  const app = await job({
    input: z.object({ usd: z.number() }),
    tools: [pay],
    async run({ usd }, step) {
      const fee = await step.run("fee", () => usd / 10);
      return step.tool(pay, { usd: usd + fee });
    },
  });
  const run = await app.go({ usd: 50 });
  expect(run).toMatchObject({
    status: "succeeded",
    output: { paid: 55 },
    usage: { usd: 0, turns: 0, toolCalls: 1 },
  });
  expect(run.report).toMatchObject({
    done: [{ tool: "pay", input: { usd: 55 }, evidence: '{"paid":55}', operationId: pay.operationIds()[0] }],
    checked: "Nothing was checked.",
  });
});

test("values come back as JSON, the first time as after a wait", async () => {
  const values = [
    undefined,
    null,
    "",
    "12",
    "(no result)",
    0,
    new Date(0),
    new Map([["a", 1]]),
    "x".repeat(300_000),
  ];
  const seen = [];
  const app = await job({
    async run(_, step) {
      const got = [];
      for (const [index, value] of values.entries()) got.push(await step.run(`value ${index}`, () => value));
      seen.push(got);
    },
  });
  await app.go();
  expect(seen).toEqual([[...values.slice(0, 6), "1970-01-01T00:00:00.000Z", { a: 1 }, values[8]]]);
});

describe("input", () => {
  const input = z.object({ usd: z.number().transform((usd) => usd * 100) });

  test("that does not fit is refused before there is a run", async () => {
    const app = await job({ input, run: ({ usd }) => usd });
    const response = await app.api("/v1/runs", { agent: "job", input: { usd: "5" } });
    expect([response.status, (await response.json()).error.message]).toEqual([
      422,
      expect.stringContaining("usd"),
    ]);
    expect((await app.go({ usd: 5 })).output).toBe(500);
  });

  test("is a webhook's payload", async () => {
    const app = await job({
      input,
      on: [webhook({ name: "shop", sender: "standard", secret: SECRET })],
      run: (given) => given,
    });
    const { id } = await (await app.deliver("shop", { usd: 2, other: 1 })).json();
    expect((await app.settled(id)).output).toEqual({ usd: 200 });
  });

  test("is what a schedule gives, and the slot is in the trigger", async () => {
    const app = await job({
      startAt: "2027-03-01T01:59:00Z",
      input,
      on: [cron("0 2 * * *", { input: { usd: 3 } })],
      run: ({ usd }, { trigger }) => [usd, trigger.slot],
    });
    await app.advance("2m");
    const [{ id }] = (await (await app.api("/v1/runs")).json()).items;
    expect((await app.settled(id)).output).toEqual([300, "2027-03-01T02:00:00.000Z"]);
  });
});

describe("a function step", () => {
  test("is tried three times, and its failure can be caught", async () => {
    const broken = vi.fn(() => {
      throw new Error("no route");
    });
    const app = await job({
      run: (_, step) =>
        step
          .run("fetch", broken)
          .catch((error) => [error instanceof StepError, error.outcome, error.message]),
    });
    expect((await app.go()).output).toEqual([true, "failed", "fetch: no route"]);
    expect(broken).toHaveBeenCalledTimes(3);
  });

  test("that fails uncaught fails the run, and a hung one is timed out", async () => {
    const app = await job({ run: (_, step) => step.run("fetch", never, { timeout: "20ms" }) });
    expect(await app.go()).toMatchObject({ status: "failed", reason: "fetch: timed out after 0.02s" });
  });

  test("keeps files as artifacts, which later steps read", async () => {
    const app = await job({
      async run(_, step) {
        await step.run("write", ({ files }) => files.write("a.txt", "hello"));
        return step.run("read", ({ files }) => files.text("a.txt"));
      },
    });
    expect(await app.go()).toMatchObject({ output: "hello", artifacts: 1 });
  });

  test("does not hold up the steps beside it", async () => {
    const { promise, resolve } = Promise.withResolvers();
    const app = await job({
      async run(_, step) {
        const slow = step.run("slow", () => promise);
        await step.run("first", () => 1);
        await step.run("second", () => resolve("freed"));
        return slow;
      },
    });
    expect((await app.go()).output).toBe("freed");
  });
});

describe("a tool step", () => {
  test("waits for its approval, and runs as edited", async () => {
    const pay = spyTool("pay", { approval: { approvers: ["lead"] }, run: ({ usd }) => usd });
    const before = vi.fn();
    const app = await job({
      tools: [pay],
      async run(_, step) {
        await step.run("before", before);
        return step.tool(pay, { usd: 90 });
      },
    });
    expect(await app.go()).toMatchObject({ status: "waiting", report: { needsYou: [{ kind: "approval" }] } });
    expect(await app.answer("approve", { by: "lead", input: { usd: 60 } })).toMatchObject({ output: 60 });
    expect([pay.inputs(), before.mock.calls.length]).toEqual([[{ usd: 60 }], 1]);
  });

  test.each([
    ["invalid", { input: z.object({ usd: z.string() }) }],
    ["refused", { allow: () => "Too much." }],
    ["skipped", { approval: false, recheck: () => "It is paid." }],
    ["failed", { approval: false, run: () => Promise.reject(new ToolError("No funds.")) }],
  ])("throws when it is %s", async (outcome, options) => {
    const pay = spyTool("pay", options);
    const app = await job({
      tools: [pay],
      run: (_, step) => step.tool(pay, { usd: 1 }).catch((error) => error.outcome),
    });
    expect(await app.go()).toMatchObject({ output: outcome, report: { done: [] } });
  });

  test("whose outcome is unknown is put to a person, and the code never gets to try again", async () => {
    const pay = spyTool("pay", { approval: false, run: () => Promise.reject(new Error("reset")) });
    const app = await job({
      tools: [pay],
      run: (_, step) => step.tool(pay, {}).catch(() => step.tool(pay, {})),
    });
    const { id } = await app.go();
    expect(await app.approvals()).toMatchObject([{ kind: "outcome" }]);
    await app.advance("31d");
    expect(await app.ended(id)).toMatchObject({ status: "failed", report: { uncertain: [{ tool: "pay" }] } });
    expect(pay.spy).toHaveBeenCalledTimes(1);
  });

  test("that a person says has happened has no result", async () => {
    const pay = spyTool("pay", { approval: false, run: () => Promise.reject(new Error("reset")) });
    const app = await job({ tools: [pay], run: async (_, step) => typeof (await step.tool(pay, {})) });
    await app.go();
    expect(await app.answer("happened")).toMatchObject({ status: "succeeded", output: "undefined" });
  });

  test("that the code did not wait for is not run, and the report says so", async () => {
    const pay = spyTool("pay", { approval: false });
    const app = await job({ tools: [pay], run: (_, step) => void step.tool(pay, {}) });
    expect((await app.go()).report.needsYou).toMatchObject([{ kind: "not_run", tool: "pay" }]);
    expect(pay.spy).not.toHaveBeenCalled();
  });

  test("that is under way when the code throws is seen through", async () => {
    const pay = spyTool("pay", {
      approval: false,
      run: () => new Promise((resolve) => setTimeout(resolve, 80)),
    });
    const refund = spyTool("refund");
    const app = await job({
      tools: [pay, refund],
      run: (_, step) =>
        Promise.all([
          step.tool(pay, {}),
          step.tool(refund, {}),
          step.run("x", () => Promise.reject(new ToolError("No."))),
        ]),
    });
    expect(await app.go()).toMatchObject({
      status: "failed",
      reason: "x: No.",
      report: { done: [{ tool: "pay" }] },
    });
    expect([await app.approvals(), refund.spy.mock.calls]).toEqual([[], []]);
  });

  test("can't be given a secret", async () => {
    const pay = spyTool("pay", { approval: false });
    const app = await job({
      tools: [pay],
      secrets: { key: "sk-0123456789" },
      run: (_, step) => step.tool(pay, { key: "sk-0123456789" }),
    });
    const run = await app.go();
    expect(run.reason).toContain("hold a secret");
    expect(JSON.stringify(await app.trace(run.id))).not.toContain("sk-0123456789");
  });

  test("is only proposed in the mode suggest, also by an agent that works for it", async () => {
    const pay = spyTool("pay", { approval: false });
    const payer = agent({
      name: "payer",
      instructions: "",
      tools: [pay],
      model: scriptedModel([calls(["pay", { n: 2 }]), "Done."]),
    });
    const app = await job({
      mode: "suggest",
      agents: [payer],
      tools: [pay],
      run: async (_, step) => [await step.tool(pay, { n: 1 }), await step.agent("payer", payer, "Pay.")],
    });
    const run = await app.ended((await app.go()).id);
    expect(run.report.proposed.map(({ input }) => input)).toEqual([{ n: 1 }, { n: 2 }]);
    expect(pay.spy).not.toHaveBeenCalled();
  });

  test("fails an unattended run that would have to wait", async () => {
    const pay = spyTool("pay");
    const app = await job({
      unattended: true,
      tools: [pay],
      run: (_, step) => step.tool(pay, {}).catch(() => "caught"),
    });
    expect(await app.go()).toMatchObject({ status: "failed", reason: expect.stringContaining("unattended") });
  });
});

test("a question gives the answer and who gave it", async () => {
  const app = await job({
    run: (_, step) =>
      step.ask("colour", { question: "Which?", choices: ["red"], who: { approvers: ["lead"] } }),
  });
  await app.go();
  expect(await app.approvals()).toMatchObject([
    { kind: "question", input: { question: "Which?", choices: ["red"] } },
  ]);
  expect((await app.answer("answer", { by: "lead", answer: "red\n\nDark, please." })).output).toEqual({
    answer: "red\n\nDark, please.",
    choice: "red",
    by: "lead",
  });
  await app.go();
  expect((await app.answer("answer", { by: "lead", answer: "reddish" })).output).toEqual({
    answer: "reddish",
    by: "lead",
  });
});

test("a sleep parks the run until its time, and costs none of its budget", async () => {
  const app = await job({
    startAt: "2027-03-01T00:00:00Z",
    budget: { time: "1s" },
    async run(_, step) {
      await step.sleep("a while", "2d");
      await step.sleep("until the fifth", new Date("2027-03-05T00:00:00Z"));
      return step.run("last", () => "awake");
    },
  });
  const { id, waiting } = await app.go();
  expect([waiting.for, waiting.until.slice(0, 13)]).toEqual(["sleep", "2027-03-03T00"]);
  await app.advance("3d");
  await eventually(async () => expect((await app.view(id)).waiting?.until).toBe("2027-03-05T00:00:00.000Z"));
  await app.advance("1d");
  expect((await app.ended(id)).output).toBe("awake");
});

test("a cancel withdraws what waits, and takes no further step", async () => {
  const pay = spyTool("pay");
  const app = await job({
    tools: [pay],
    run: (_, step) =>
      Promise.allSettled([step.tool(pay, {}), step.sleep("nap", "1d")]).then(() => step.tool(pay, {})),
  });
  const { id } = await app.go();
  expect((await app.api(`/v1/runs/${id}/messages`, { text: "Hurry." })).status).toBe(400);
  await app.api(`/v1/runs/${id}/cancel`, {});
  expect((await app.ended(id)).status).toBe("cancelled");
  expect([await app.approvals(), pay.spy.mock.calls]).toEqual([[], []]);
});

describe("limits", () => {
  const look = spyTool("look", { effect: "read" });

  test("stop a run, whatever its code catches", async () => {
    const app = await job({
      budget: { toolCalls: 3 },
      tools: [look],
      async run(_, step) {
        for (;;) await step.tool(look, {}).catch(() => {});
      },
    });
    expect(await app.go()).toMatchObject({
      status: "stopped",
      reason: "It used all 3 of budget.toolCalls.",
      usage: { toolCalls: 3 },
    });
  });

  test("hold for calls that start together, and more can be asked for", async () => {
    const app = await job({
      budget: { toolCalls: 3, ask: true },
      tools: [look],
      run: async (_, step) => (await Promise.all(range(5).map((n) => step.tool(look, { n })))).length,
    });
    expect(await app.go()).toMatchObject({ status: "waiting", usage: { toolCalls: 3 } });
    expect(await app.answer("approve")).toMatchObject({ output: 5, usage: { toolCalls: 5 } });
  });

  test("bound the time of function steps", async () => {
    const app = await job({
      budget: { time: "50ms" },
      async run(_, step) {
        for (let n = 0; ; n++)
          await step
            .run(`work ${n}`, () => new Promise((resolve) => setTimeout(resolve, 20)))
            .catch(() => {});
      },
    });
    expect(await app.go()).toMatchObject({
      status: "stopped",
      reason: expect.stringContaining("budget.time"),
    });
  });
});

test("a result that fails a check is no success", async () => {
  const done = [{ name: "adds up", run: ({ sum }) => sum === 3 || `It is ${sum}.` }];
  const app = await job({ done, run: ({ sum }) => ({ sum }) });
  expect(await app.go({ sum: 3 })).toMatchObject({
    status: "succeeded",
    output: { sum: 3 },
    report: { checks: [{ status: "passed" }] },
  });
  expect(await app.go({ sum: 4 })).toMatchObject({
    status: "failed",
    output: null,
    reason: expect.stringContaining("It is 4."),
  });
});

test("a thread's event that comes meanwhile gets a run of its own, after this one", async () => {
  const pay = spyTool("pay");
  const on = [webhook({ name: "shop", sender: "standard", secret: SECRET, thread: () => "one" })];
  const app = await job({ on, tools: [pay], run: (input, step) => step.tool(pay, input) });
  const { id } = await (await app.deliver("shop", { n: 1 })).json();
  await app.settled(id);
  await app.deliver("shop", { n: 2 });
  await app.answer("approve");
  await eventually(async () => expect(await app.approvals()).toMatchObject([{ input: { n: 2 } }]));
  expect(pay.inputs()).toEqual([{ n: 1 }]);
});

describe("a mistake in the code is named", () => {
  const stray = spyTool("stray");
  const outsider = agent({ name: "outsider", instructions: "", model: scriptedModel([]) });
  test.each([
    ['"get" is used twice', async (step) => [await step.run("get", () => 1), await step.run("get", () => 2)]],
    ['Add the tool "stray"', (step) => step.tool(stray, {})],
    ['Add "outsider"', (step) => step.agent("help", outsider, "Go.")],
    ["needs a model", (step) => step.model("think", { instructions: "", input: "x" })],
    ["waitsFor", (step) => step.waitFor("paid")],
    ["not a duration", (step) => step.sleep("nap", 5)],
    ["not inside step.run", (step) => step.run("outer", () => step.run(crypto.randomUUID(), () => 1))],
    ["two items have the key 1", (step) => step.each("all", [1, 1], { key: (n) => n }, () => {})],
    ["item 2 has no key", (step) => step.each("all", [{ id: 1 }, {}], { key: ({ id }) => id }, () => {})],
    ["10000 items at most", (step) => step.each("all", range(10_001), {}, () => {})],
    ["over 1 MB", () => "x".repeat(2_000_000)],
  ])("%s", async (said, code) => {
    const app = await job({ run: (_, step) => code(step) });
    expect(await app.go()).toMatchObject({ status: "failed", reason: expect.stringContaining(said) });
  });

  test("and so is one in the definition", () => {
    expect(() => workflow({ name: "job", run() {}, instructions: "" })).toThrow(
      'workflow "job": there is no option "instructions"',
    );
    expect(() => workflow({ name: "job", run() {}, done: [{ name: "fair", review: "Fair." }] })).toThrow(
      "step.agent",
    );
    expect(() => defineApp({ workflows: [] })).toThrow("at least one agent or workflow");
  });
});

test("code may await other things between its steps", async () => {
  const app = await job({
    async run(_, step) {
      const first = await step.run("first", () => 1);
      await new Promise((resolve) => setTimeout(resolve, 20));
      return first + (await step.run("second", () => 2));
    },
  });
  expect((await app.go()).output).toBe(3);
});
