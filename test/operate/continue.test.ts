import { event, reportBlocked, subagents, ToolError, workflow } from "belay-agents";
import { scriptedModel } from "belay-agents/testing";
import { describe, expect, test } from "vitest";
import { calls, eventually, spyTool } from "../support/apps.ts";
import { operated, refusal, scripted } from "./setup.ts";

const resume = async (app, id, body = undefined) => {
  await app.ask("POST /runs/:id/continue", { id, body });
  return app.settled(id);
};
const writing = (name, options = {}) => spyTool(name, { approval: false, ...options });
const lost = () => Promise.reject(new Error("reset"));

describe("an agent's run", () => {
  test("that was stopped gets as much again of that limit, and goes on where it was", async () => {
    const pay = writing("pay");
    const script = [1, 2, 3].map((n) => calls(["pay", { n }])).concat("Done.");
    const app = await operated(scripted(script, { tools: [pay], budget: { turns: 2 } }));
    const { id, status } = await app.go();
    await app.advance("2d");
    const run = await resume(app, id);
    expect([status, run.status, run.usage.turns, run.budget]).toMatchObject([
      "stopped",
      "succeeded",
      4,
      { turns: 4, usd: 1 },
    ]);
    expect(run.report).toMatchObject({ done: [1, 2, 3].map((n) => ({ input: { n } })), needsYou: [] });
    expect(pay.spy).toHaveBeenCalledTimes(3);
    expect((await app.ask("GET /metrics")).total).toMatchObject({ jobs: 1, accepted: 1, exceptions: 1 });
    expect([await app.found({ status: "stopped" }), await app.found({ status: "succeeded" })]).toEqual([
      [],
      [id],
    ]);
  });

  test("that was blocked reads the note, and can't make a write that is done again", async () => {
    const pay = writing("pay");
    let told;
    const replies = [
      calls(["pay", { n: 1 }]),
      calls(["report_blocked", { lacking: "a key" }]),
      calls(["pay", { n: 1 }]),
      calls(["pay", { n: 2 }]),
    ];
    const script = ({ turn, messages }) => {
      told = messages.map(({ text }) => text).join("\n");
      return replies[turn - 1] ?? "Done.";
    };
    const app = await operated(scripted(script, { tools: [pay, reportBlocked] }));
    const { id } = await app.go();
    expect((await resume(app, id, { note: "The key is there now." })).status).toBe("succeeded");
    expect(told).toMatch(/Blocked: a key.*The key is there now.*exactly this was done before/s);
    expect(pay.inputs()).toEqual([{ n: 1 }, { n: 2 }]);
  });

  test("that was compacted, before and after, keeps its note and makes no write again", async () => {
    const pay = writing("pay");
    const read = spyTool("read", { effect: "read", run: ({ n }) => `page ${n} ${"word ".repeat(800)}` });
    let told;
    const script = ({ turn, messages }) => {
      told = messages.map(({ text }) => text).join("\n");
      if (turn % 12 === 1) return calls(["pay", { memo: "rent ".repeat(400) }]);
      return turn > 25 ? "Done." : calls(["read", { n: turn }]);
    };
    const model = scriptedModel(script, { contextWindow: 8000 });
    const app = await operated(scripted([], { model, tools: [pay, read], budget: { turns: 12 } }));
    const { id } = await app.go();
    const again = await resume(app, id, { note: "Use the new ledger." });
    const run = await resume(app, id);
    expect([again.status, run.status, run.report.done.length]).toEqual(["stopped", "succeeded", 1]);
    expect(pay.spy).toHaveBeenCalledTimes(1);
    expect(told).toContain("Use the new ledger.");

    const trace = await app.trace(id);
    expect(trace.map(({ type }) => type).join()).toMatch(/compacted.*continued.*compacted.*continued/);
    const pages = trace.filter(({ type, tool }) => type === "call.finished" && tool === "read");
    expect(pages.map(({ result }) => result.text.length > 4000)).toEqual(Array(22).fill(true));
  });

  test("can't have a subagent make a write that is done again", async () => {
    const pay = writing("pay");
    const parent = [
      calls("pay"),
      calls(["report_blocked", { lacking: "a key" }]),
      calls(["delegate", { role: "helper", task: "Pay." }]),
    ];
    const script = ({ input, turn }) => (input === "Pay." ? [calls("pay")] : parent)[turn - 1] ?? "Done.";
    const app = await operated(scripted(script, { tools: [pay, reportBlocked], use: [subagents()] }));
    const { id } = await app.go();
    await resume(app, id);
    expect(await app.ended(id)).toMatchObject({ status: "succeeded", children: [{ status: "succeeded" }] });
    expect(pay.spy).toHaveBeenCalledTimes(1);
  });

  test.each([
    ["happened", 1],
    ["not_happened", 2],
  ])("with an unknown write goes on only once a person says that it %s", async (outcome, times) => {
    const pay = writing("pay", { run: () => (pay.spy.mock.calls.length === 1 ? lost() : "ok") });
    const app = await operated(scripted([calls("pay"), calls("pay"), "Done."], { tools: [pay] }));
    const { id } = await app.go();
    await app.advance("31d");
    const [{ operationId }] = (await app.ended(id)).report.uncertain;
    await expect(resume(app, id)).rejects.toMatchObject(refusal(409, operationId));
    const run = await resume(app, id, { outcomes: { [operationId]: outcome } });
    expect(run).toMatchObject({
      status: "succeeded",
      report: { uncertain: [], needsYou: [], done: [{ tool: "pay" }] },
    });
    expect(pay.spy).toHaveBeenCalledTimes(times);
  });

  test("learns what became of its child's unknown write in the same way", async () => {
    const pay = writing("pay", { run: lost });
    const parent = [calls(["delegate", { role: "helper", task: "Pay." }]), calls("pay"), "Done."];
    const app = await operated(
      scripted(({ input, turn }) => (input === "Pay." ? calls("pay") : parent[turn - 1]), {
        tools: [pay],
        use: [subagents()],
      }),
    );
    const { id } = await app.go();
    await eventually(async () => expect(await app.approvals()).toHaveLength(1));
    await app.advance("31d");
    const { report, children } = await app.ended(id);
    await expect(resume(app, children[0].id)).rejects.toMatchObject(refusal(400, id));
    const run = await resume(app, id, { outcomes: { [report.uncertain[0].operationId]: "happened" } });
    expect(run).toMatchObject({
      status: "succeeded",
      report: { done: [{ confirmedBy: "oncall" }], needsYou: [] },
    });
    expect(pay.spy).toHaveBeenCalledTimes(1);
  });

  test("is not continued as if its child's write had not happened, while that may still land", async () => {
    const pay = writing("pay", { run: lost });
    const script = ({ input }) =>
      input === "Pay." ? calls("pay") : calls(["delegate", { role: "helper", task: "Pay." }]);
    const app = await operated(scripted(script, { tools: [pay], use: [subagents()] }));
    const { id, children } = await app.go();
    await eventually(() => expect(pay.spy).toHaveBeenCalled());
    await app.ask("POST /runs/:id/cancel", { id: children[0].id });
    const [{ operationId }] = (await app.ended(id)).report.uncertain;
    await expect(resume(app, id, { outcomes: { [operationId]: "not_happened" } })).rejects.toMatchObject(
      refusal(409, "may still land"),
    );
  });

  test("is continued once, however many ask at once, and its followers hear of each end", async () => {
    const follower = scripted(["Noted."], {
      name: "follower",
      on: [event("belay/run.finished", { when: ({ agent }) => agent === "clerk" })],
    });
    const app = await operated([
      scripted([calls("look"), "Done."], {
        tools: [spyTool("look", { effect: "read" })],
        budget: { turns: 1 },
      }),
      follower,
    ]);
    const { id } = await app.go();
    const tries = await Promise.allSettled([1, 2, 3].map(() => app.ask("POST /runs/:id/continue", { id })));
    expect(tries.filter(({ status }) => status === "fulfilled")).toHaveLength(1);
    await app.ended(id);
    expect((await app.trace(id)).filter(({ type }) => type === "run.continued")).toHaveLength(1);
    await eventually(async () => expect(await app.found({ agent: "follower" })).toHaveLength(2));
  });

  test("is refused if it succeeded, is open, or its thread has moved on, and is left whole", async () => {
    const script = ({ input }) =>
      ({ fail: calls(["report_blocked", { lacking: "x" }]), wait: calls("pay") })[input] ?? "Done.";
    const app = await operated(scripted(script, { tools: [spyTool("pay"), reportBlocked] }));
    const inThread = async (input) =>
      app.settled((await app.ask("POST /runs", { body: { agent: "clerk", input, thread: "t" } })).id);
    const [failed, later] = [await inThread("fail"), await inThread("fine")];
    const trace = await app.trace(failed.id);
    await expect(resume(app, failed.id)).rejects.toMatchObject(refusal(409, later.id));
    await expect(resume(app, later.id)).rejects.toMatchObject(refusal(409, "succeeded"));
    await expect(resume(app, (await app.go("wait")).id)).rejects.toMatchObject(refusal(409, "not ended"));
    expect([await app.trace(failed.id), await app.settled(failed.id)]).toEqual([trace, failed]);
  });
});

describe("a workflow's run", () => {
  test("takes only the failed step again, as the same operation", async () => {
    const book = writing("book");
    const pay = writing("pay", {
      run: () => (pay.spy.mock.calls.length === 1 ? Promise.reject(new ToolError("No funds.")) : "paid"),
    });
    const app = await operated(
      workflow({
        name: "job",
        tools: [book, pay],
        run: async (_, step) => [await step.tool(book, {}), await step.tool(pay, {})],
      }),
    );
    const { id, reason } = await app.go({});
    expect([reason, (await resume(app, id)).output]).toEqual(["pay: No funds.", ["book ok", "paid"]]);
    expect([book.spy.mock.calls.length, pay.spy.mock.calls.length, new Set(pay.operationIds()).size]).toEqual(
      [1, 2, 1],
    );
  });

  test("asks again for an approval that was denied", async () => {
    const pay = spyTool("pay");
    const app = await operated(workflow({ name: "job", tools: [pay], run: (_, step) => step.tool(pay, {}) }));
    const { id } = await app.go({});
    await app.decide((await app.approvals())[0], "deny");
    await app.ended(id);
    expect((await resume(app, id)).status).toBe("waiting");
    expect(pay.spy).not.toHaveBeenCalled();
  });

  test("goes on after a write that a person confirms, without making it again", async () => {
    const pay = writing("pay", { run: lost });
    const app = await operated(
      workflow({
        name: "job",
        tools: [pay],
        run: async (_, step) => [await step.tool(pay, {}), await step.run("after", () => 2)],
      }),
    );
    const { id } = await app.go({});
    await app.advance("31d");
    const [{ operationId }] = (await app.ended(id)).report.uncertain;
    expect(await resume(app, id, { outcomes: { [operationId]: "happened" } })).toMatchObject({
      output: [null, 2],
      report: { done: [{ tool: "pay" }] },
    });
    expect(pay.spy).toHaveBeenCalledTimes(1);
  });

  test("keeps count of the money that its steps have spent", async () => {
    const model = scriptedModel(() => ({ text: "Yes.", usage: { input: 0, output: 100 } }), {
      price: { input: 0, output: 100 },
    });
    const run = async (_, step) => {
      for (let n = 0; ; n++) await step.model("ask", { instructions: "", input: n });
    };
    const app = await operated(
      workflow({ name: "job", model, budget: { usd: 0.03, perStep: { outputTokens: 100 } }, run }),
    );
    const { id } = await app.go({});
    expect(await app.ended(id)).toMatchObject({ status: "stopped", usage: { usd: 0.03 } });
    await resume(app, id, { more: { usd: 0.02 } });
    expect(await app.ended(id)).toMatchObject({ status: "stopped", usage: { usd: 0.05 } });
    await resume(app, id);
    expect((await app.ended(id)).usage.usd).toBe(0.08);
  });

  test("is refused where an agent's step failed after a write", async () => {
    const pay = writing("pay");
    const clerk = scripted([calls("pay"), calls(["report_blocked", { lacking: "x" }])], {
      tools: [pay, reportBlocked],
    });
    const app = await operated([
      workflow({ name: "job", run: (_, step) => step.agent("settle", clerk, "Go.") }),
      clerk,
    ]);
    const { id } = await app.ended((await app.go({})).id);
    await expect(resume(app, id)).rejects.toMatchObject(refusal(409, "after a write"));
  });
});
