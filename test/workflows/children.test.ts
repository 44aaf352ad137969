import { agent, askPerson, event, openai, workflow } from "belay-agents";
import { scriptedModel } from "belay-agents/testing";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { calls, eventually, spyTool } from "../support/apps.ts";
import { job, range, statuses } from "./setup.ts";

const finish = async (app, input = undefined, context = undefined) =>
  app.ended((await app.go(input, context)).id);
const helper = (script, options = {}) =>
  agent({ name: "helper", instructions: "Help.", model: scriptedModel(script), ...options });

describe("a model step", () => {
  const output = z.object({ usd: z.number().refine((usd) => usd < 100, "too much") });
  const asking = (model) =>
    job({
      model,
      run: (_, step) =>
        step.model("price", { instructions: "Name a price.", input: { item: "rope" }, output }),
    });

  test("gives typed output, after telling the model what did not fit", async () => {
    const seen = [];
    const app = await asking(
      scriptedModel((turn) => {
        seen.push(turn);
        return turn.input.includes("too much") ? '```json\n{"usd": 80}\n```' : '{"usd": 800}';
      }),
    );
    expect(await finish(app)).toMatchObject({
      status: "succeeded",
      output: { usd: 80 },
      usage: { turns: 2 },
    });
    expect(seen[0]).toMatchObject({
      input: '{"item":"rope"}',
      tools: [],
      instructions: expect.stringMatching(/^Name a price.*"usd"/s),
    });
  });

  test("fails after two repairs", async () => {
    const run = await finish(await asking(scriptedModel(() => "Eighty.")));
    expect(run).toMatchObject({
      status: "failed",
      reason: expect.stringContaining("It is not JSON"),
      usage: { turns: 3 },
    });
  });

  test("counts against its lane's turns", async () => {
    const app = await job({
      model: scriptedModel(() => "Yes."),
      budget: { turns: 3 },
      run: (_, step) => Promise.all(range(5).map((n) => step.model("ask", { instructions: "", input: n }))),
    });
    expect(await finish(app)).toMatchObject({ status: "stopped", usage: { turns: 3 } });
  });

  test("makes an outbound call need approval, which code alone does not", async () => {
    const read = spyTool("read", { effect: "read", untrusted: true });
    const post = spyTool("post", { approval: false, outbound: true });
    const app = await job({
      model: scriptedModel(() => "Hello."),
      tools: [read, post],
      async run(_, step) {
        const text = await step.tool(read, {});
        await step.tool(post, { text });
        await step.tool(post, { text: await step.model("write", { instructions: "", input: text }) });
      },
    });
    await app.go();
    await eventually(async () =>
      expect(await app.approvals()).toMatchObject([{ input: { text: "Hello." } }]),
    );
    expect(post.spy).toHaveBeenCalledTimes(1);
  });
});

describe("the items' money", () => {
  // Each answer costs a cent.
  const model = scriptedModel(() => ({ text: "Yes.", usage: { input: 0, output: 100 } }), {
    price: { input: 0, output: 100 },
  });
  const drafting = (budget) =>
    job({
      model,
      budget: { perStep: { outputTokens: 100 }, ...budget },
      run: async (_, step) =>
        statuses(
          await step.each("all", range(40), {}, (n, step) =>
            step.model("draft", { instructions: "", input: n }),
          ),
        ),
    });

  test("is shared, and is a ceiling for them all", async () => {
    const run = await finish(await drafting({ usd: 0.25 }));
    expect(run).toMatchObject({
      status: "stopped",
      usage: { usd: 0.25, turns: 25 },
      report: { items: [{ done: 25, failed: 15 }] },
    });
  });

  test("can be raised by a person, once for all of them", async () => {
    const app = await drafting({ usd: 0.25, ask: true });
    const { id } = await app.go();
    await eventually(async () =>
      expect(await app.approvals()).toMatchObject([{ kind: "budget", runId: id }]),
    );
    await app.answer("approve");
    expect(await app.ended(id)).toMatchObject({
      status: "succeeded",
      usage: { usd: 0.4 },
      report: { items: [{ done: 40 }] },
    });
  });

  const hearing = (step) => step.waitFor("paid");
  const listener = workflow({
    name: "listener",
    waitsFor: { paid: event("paid") },
    run: (_, step) => hearing(step),
  });
  const keyed = workflow({
    name: "keyed",
    run: (_, step) => step.each("all", [1], { key: String }, () => 1),
  });

  test.each([
    ["an event", hearing],
    ["an event of an item", (step) => step.each("all", [1], {}, (_, step) => hearing(step))],
    ["an event of a grandchild", (step) => step.agent("listen", listener, {})],
    ["a grandchild's item with a key", (step) => step.agent("list", keyed, {})],
  ])("is not asked for where starting afresh would lose %s", async (_, first) => {
    const sub = workflow({
      name: "sub",
      model,
      budget: { perStep: { outputTokens: 100 } },
      waitsFor: { paid: event("paid") },
      async run(_, step) {
        await first(step);
        for (const input of range(2)) await step.model("draft", { instructions: "", input });
      },
    });
    const app = await job({
      agents: [sub, listener, keyed],
      budget: { usd: 0.01, ask: true },
      run: (_, step) => step.agent("sub", sub, {}),
    });
    await app.api("/v1/events", { name: "paid", data: {} });
    const { id } = await app.go();
    await eventually(async () => expect((await app.view(id)).status).toBe("stopped"), 5000);
  });

  test("comes from the workflow's day, also for an agent that works for it", async () => {
    const costly = agent({
      name: "helper",
      instructions: "",
      model,
      budget: { perStep: { outputTokens: 100 } },
    });
    const app = await job({
      agents: [costly],
      budget: { perDay: { usd: 0.02 } },
      run: (_, step) => step.agent("help", costly, "Go."),
    });
    await finish(app);
    await finish(app);
    const { id } = await app.go();
    await eventually(() =>
      expect(app.outbox).toMatchObject([{ text: expect.stringContaining('"job" has used its $0.02 a day') }]),
    );
    await app.advance("1d");
    expect((await app.ended(id)).usage.usd).toBe(0.01);
  });

  test("is not spent on a model whose price is unknown", async () => {
    const unpriced = agent({
      name: "helper",
      instructions: "",
      model: openai("homemade", { baseURL: "http://127.0.0.1:9/v1", apiKey: "x" }),
    });
    const app = await job({
      agents: [unpriced],
      budget: { usd: 1 },
      run: (_, step) => step.agent("help", unpriced, "Go."),
    });
    expect(await finish(app)).toMatchObject({
      status: "failed",
      reason: expect.stringContaining("price"),
      usage: { turns: 0 },
    });
  });
});

describe("an agent step", () => {
  test("runs the agent whole, with its checks and context, on the workflow's files", async () => {
    const read = spyTool("read", {
      effect: "local",
      run: async (_, { files, context }) =>
        files.write("b.txt", `${await files.text("a.txt")} ${context.shop}`),
    });
    const child = helper([calls("read"), '{"n": 1}', '{"n": 2}'], {
      tools: [read],
      context: z.object({ shop: z.string() }),
      output: z.object({ n: z.number() }),
      done: [{ name: "even", run: ({ n }) => n % 2 === 0 }],
    });
    const app = await job({
      agents: [child],
      async run(_, step) {
        await step.run("write", ({ files }) => files.write("a.txt", "hello"));
        const answer = await step.agent("help", child, "Go.");
        return [answer, await step.run("read", ({ files }) => files.text("b.txt"))];
      },
    });
    expect(await finish(app, {}, { shop: "north" })).toMatchObject({
      output: [{ n: 2 }, "hello north"],
      usage: { turns: 3, toolCalls: 1 },
    });
    expect((await finish(app)).reason).toContain("context does not fit");
  });

  test("that waits for a person shows in the workflow's report, and holds up no other item", async () => {
    const child = helper(
      ({ input, turn }) =>
        input === "1" && turn === 1 ? calls(["ask_person", { question: "Sure?" }]) : "Done.",
      { tools: [askPerson()] },
    );
    const app = await job({
      agents: [child],
      run: (_, step) =>
        step.each("all", range(3), { concurrency: 1 }, (n, step) => step.agent("help", child, n)),
    });
    const { id } = await app.go();
    await eventually(async () =>
      expect((await app.view(id)).report).toMatchObject({
        items: [{ done: 2 }],
        needsYou: [{ kind: "question" }],
      }),
    );
    await app.answer("answer", { answer: "Yes." });
    expect((await app.ended(id)).report).toMatchObject({ items: [{ done: 3 }], needsYou: [] });
  });

  test("is cancelled with its workflow, and what it wrote is in the report", async () => {
    const [pay, refund] = [spyTool("pay", { approval: false }), spyTool("refund")];
    const child = helper([calls("pay"), calls("refund")], { tools: [pay, refund] });
    const app = await job({ agents: [child], run: (_, step) => step.agent("help", child, "Go.") });
    const { id } = await app.go();
    await eventually(async () => expect(await app.approvals()).toHaveLength(1));
    await app.api(`/v1/runs/${id}/cancel`, {});
    expect(await app.ended(id)).toMatchObject({
      status: "cancelled",
      children: [{ status: "cancelled" }],
      report: { done: [{ tool: "pay" }] },
    });
    expect(await app.approvals()).toEqual([]);
  });

  test("that waits for a person leaves calls and turns for the steps beside it", async () => {
    const look = spyTool("look", { effect: "read" });
    const child = helper([calls(["ask_person", { question: "Sure?" }]), "Done."], { tools: [askPerson()] });
    const app = await job({
      agents: [child],
      tools: [look],
      model: scriptedModel(() => "Yes."),
      run: (_, step) =>
        Promise.all([
          step.agent("help", child, "Go."),
          step
            .tool(look, {})
            .then(() => step.model("ask", { instructions: "", input: "Well?" }))
            .then((text) => step.tool(look, { text })),
        ]),
    });
    const { id } = await app.go();
    await eventually(() => expect(look.inputs()).toEqual([{}, { text: "Yes." }]), 5000);
    await eventually(async () => expect(await app.approvals()).toHaveLength(1));
    await app.answer("answer", { answer: "Yes." });
    expect((await app.ended(id)).status).toBe("succeeded");
  });

  test.each([
    ["is not given the calls that start with it", { theirs: 4, first: 3, later: 0 }],
    ["makes a call wait for those that it holds", { theirs: 0, first: 3, later: 1 }],
  ])("%s", async (_, { theirs, first, later }) => {
    const look = spyTool("look", { effect: "read" });
    const child = helper([...range(theirs).map((n) => calls(["look", { n }])), "Done."], { tools: [look] });
    const looks = (step, count) => Promise.all(range(count).map((n) => step.tool(look, { n })));
    const app = await job({
      agents: [child],
      tools: [look],
      budget: { toolCalls: 4 },
      run: (_, step) =>
        Promise.all([
          step.agent("help", child, "Go.").catch(() => {}),
          looks(step, first).then(() => looks(step, later)),
        ]),
    });
    expect(await finish(app)).toMatchObject({ status: "succeeded", usage: { toolCalls: 4 } });
  });

  test("that is a workflow at its own limit fails alone", async () => {
    const poor = workflow({
      name: "poor",
      model: scriptedModel(() => ({ text: "Yes.", usage: { input: 0, output: 100 } }), {
        price: { input: 0, output: 100 },
      }),
      budget: { usd: 0.01, perStep: { outputTokens: 100 } },
      async run(times, step) {
        for (const input of range(times)) await step.model("ask", { instructions: "", input });
      },
    });
    const app = await job({
      agents: [poor],
      run: async (_, step) =>
        statuses(await step.each("all", [1, 2], {}, (n, step) => step.agent("sub", poor, n))),
    });
    expect(await finish(app)).toMatchObject({ status: "succeeded", output: ["done", "failed"] });
  });

  test("can be another workflow, to a bounded depth", async () => {
    const double = workflow({
      name: "double",
      input: z.number(),
      run: (n, step) => step.run("double", () => n * 2),
    });
    const loop = workflow({ name: "loop", run: (_, step) => step.agent("again", loop, {}) });
    const app = await job({
      agents: [double, loop],
      run: ({ loops }, step) => step.agent("sub", loops ? loop : double, 21),
    });
    expect((await finish(app)).output).toBe(42);
    expect((await finish(app, { loops: true })).reason).toContain("3 levels at most");
  });
});
