import { setTimeout as sleep } from "node:timers/promises";
import { classifyHttp, ToolError } from "belay-agents";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { calls, clerk, eventually, never, spyTool } from "../support/apps.ts";

const once = [calls("act"), "Done."];
const dropped = () => Promise.reject(new Error("socket hang up"));
/** Does each of these in turn, and then keeps to the last. */
const inTurn =
  (...steps) =>
  (...args) =>
    (steps.length > 1 ? steps.shift() : steps[0])(...args);
const throwing = (error) => () => Promise.reject(error);

async function acting(options, agentOptions = {}) {
  const act = spyTool("act", { approval: false, ...options });
  const app = await clerk({ tools: [act], script: once, ...agentOptions });
  return { act, app, run: await app.go() };
}

describe("a read", () => {
  test("is tried three times, and then the model gets the error", async () => {
    const { act, app, run } = await acting({ effect: "read", run: dropped });
    expect(act.spy).toHaveBeenCalledTimes(3);
    expect(app.results()).toEqual(["Error: socket hang up"]);
    expect(run).toMatchObject({ status: "succeeded", usage: { toolCalls: 1 }, report: { uncertain: [] } });
  });

  test("that ignores its signal is still timed out", async () => {
    const { app } = await acting({ effect: "read", timeout: "30ms", run: inTurn(never, () => "second try") });
    expect(app.results()).toEqual(["second try"]);
  });

  test("runs together with its neighbours, but writes run alone and in order", async () => {
    const events = [];
    const run = async ({ n }) => {
      events.push(`+${n}`);
      await sleep(n === 1 ? 40 : 1);
      events.push(`-${n}`);
      return n;
    };
    const tools = [spyTool("get", { effect: "read", run }), spyTool("put", { approval: false, run })];
    const turn = calls(...["get", "get", "put", "put", "get"].map((name, index) => [name, { n: index + 1 }]));
    const app = await clerk({ tools, script: [turn, "Done."] });
    await app.go();
    expect(events.join(" ")).toBe("+1 +2 -2 -1 +3 -3 +4 -4 +5 -5");
    expect(app.results()).toEqual(["1", "2", "3", "4", "5"]);
  });
});

describe("a write that throws or times out", () => {
  test.for([
    ["throws", dropped],
    ["times out", never],
  ])("(%s) is put to a person, and the model is not asked for more", async ([, fault]) => {
    const { act, app, run } = await acting({ run: fault, timeout: "30ms" });
    expect(run).toMatchObject({
      status: "waiting",
      report: { done: [], uncertain: [{ tool: "act" }], needsYou: [{ kind: "outcome" }] },
    });
    expect(await app.approvals()).toMatchObject([
      { kind: "outcome", unknown: { operationId: act.operationIds()[0] } },
    ]);
    await app.advance("1d");
    await app.settled(run.id);
    expect(app.seen).toHaveLength(1);

    const ended = await app.answer("happened");
    expect(ended.report).toMatchObject({ done: [{ confirmedBy: "operator" }], uncertain: [], needsYou: [] });
    expect(act.spy).toHaveBeenCalledOnce();
  });

  test("is put to the people who approved it", async () => {
    const { app } = await acting({ run: dropped, approval: { approvers: ["lead"] } });
    await app.answer("approve", { by: "lead" });
    await expect(app.answer("not_happened")).rejects.toThrow("Only lead");
    expect((await app.answer("happened", { by: "lead" })).status).toBe("succeeded");
  });

  test("runs again after 'it did not', with the same id, but only once the first can no longer land", async () => {
    const { act, app, run } = await acting({ run: inTurn(dropped, () => "ok") });
    await app.answer("not_happened");
    await app.advance("65s");
    await app.settled(run.id);
    expect(act.spy).toHaveBeenCalledOnce();
    await app.advance("10s");
    expect((await app.settled(run.id)).report.done).toHaveLength(1);
    const [first, second] = act.operationIds();
    expect(second).toBe(first);
    expect(z.uuidv4().safeParse(first).success).toBe(true);
  });

  test("counts at once when reconcile finds it", async () => {
    const reconcile = vi.fn(() => ({ happened: true, result: { id: "L1" } }));
    const { act, app, run } = await acting({ run: dropped, reconcile });
    expect(run.report.done).toMatchObject([{ confirmedBy: "reconcile", evidence: '{"id":"L1"}' }]);
    expect(app.results()).toEqual(['{"id":"L1"}']);
    expect(reconcile.mock.calls[0][1].operationId).toBe(act.operationIds()[0]);
  });

  test("is not repeated when it lands after reconcile's first look", async () => {
    const reconcile = inTurn(
      () => ({ happened: false }),
      () => ({ happened: true }),
    );
    const { act, app, run } = await acting({ run: dropped, reconcile });
    expect(run.waiting).toMatchObject({ for: "outcome" });
    await app.advance("75s");
    expect((await app.settled(run.id)).report.done).toHaveLength(1);
    expect(act.spy).toHaveBeenCalledOnce();
  });

  test("is given up as not done after it has certainly not happened six times", async () => {
    const { act, app, run } = await acting({ run: dropped, reconcile: () => ({ happened: false }) });
    while (!(await app.settled(run.id)).endedAt) await app.advance("75s");
    expect(act.spy).toHaveBeenCalledTimes(6);
    expect(app.results()[0]).toContain("did not happen in 6 tries");
  });

  test.for([
    ["throws", dropped],
    ["returns nothing", () => {}],
  ])("goes to a person when reconcile %s", async ([, reconcile]) => {
    const { app } = await acting({ run: dropped, reconcile });
    expect(await app.approvals()).toMatchObject([{ kind: "outcome" }]);
  });

  test("is settled by its own late reply", async () => {
    const reply = Promise.withResolvers();
    const { act, app, run } = await acting({ run: () => reply.promise, timeout: "20ms" });
    await app.answer("not_happened");
    reply.resolve("late but real");
    await eventually(async () => expect((await app.view(run.id)).status).toBe("succeeded"));
    expect(app.results()).toEqual(["late but real"]);
    expect(act.spy).toHaveBeenCalledOnce();
  });

  test("ends the run as failed, and stays uncertain, if nobody answers in 30 days", async () => {
    const { app, run } = await acting({ run: dropped });
    await app.advance("30d");
    expect(await app.settled(run.id)).toMatchObject({
      status: "failed",
      report: { uncertain: [{ tool: "act" }] },
    });
  });
});

describe("an idempotent write", () => {
  test("is tried again with the same id, and without recheck", async () => {
    const recheck = vi.fn(() => true);
    const { act, run } = await acting({
      effect: "idempotent",
      recheck,
      run: inTurn(dropped, dropped, () => "ok"),
    });
    expect(run.report.done).toHaveLength(1);
    expect(act.operationIds()).toEqual(Array(3).fill(act.operationIds()[0]));
    expect(recheck).toHaveBeenCalledOnce();
  });

  test("becomes unknown after 23 hours", async () => {
    const act = spyTool("act", {
      effect: "idempotent",
      approval: false,
      run: inTurn(dropped, throwing(new ToolError("busy", { retryAfter: "1h" }))),
    });
    const app = await clerk({ tools: [act], script: once });
    const { id } = await app.go();
    await app.advance("23h");
    await app.settled(id);
    expect(act.spy).toHaveBeenCalledTimes(2);
    expect(await app.approvals()).toMatchObject([{ kind: "outcome" }]);
  });

  test("whose retry is refused is unknown, not failed: the first try may have landed", async () => {
    const { run } = await acting({
      effect: "idempotent",
      run: inTurn(dropped, throwing(new ToolError("already refunded"))),
    });
    expect(run.report.uncertain).toMatchObject([{ cause: expect.stringContaining("already refunded") }]);
  });
});

describe("a ToolError", () => {
  test("goes to the model, summons nobody, and skips the turn's later writes", async () => {
    const tools = [
      spyTool("act", { approval: false, run: throwing(new ToolError("Card expired.")) }),
      spyTool("mail", { approval: false }),
    ];
    const app = await clerk({ tools, script: [calls("act", "mail"), "Done."] });
    expect((await app.go()).report).toMatchObject({ done: [], uncertain: [], needsYou: [] });
    expect(app.results()).toEqual(["Error: Card expired.", expect.stringContaining("Not run")]);
  });

  test("with retryAfter parks the run, and tries again under the same approval", async () => {
    const { act, app, run } = await acting({
      approval: true,
      run: inTurn(throwing(new ToolError("busy", { retryAfter: "10m" })), () => "ok"),
    });
    expect((await app.answer("approve")).waiting).toMatchObject({ for: "retry" });
    await app.advance("10m");
    expect((await app.settled(run.id)).report.done).toMatchObject([{ approvedBy: ["operator"] }]);
    expect(act.spy).toHaveBeenCalledTimes(2);
  });

  test.for([
    [{ status: 422, message: "bad address" }, undefined],
    [{ statusCode: 404, message: "gone" }, undefined],
    [{ response: { status: 429, headers: { "retry-after": "120" } } }, "retry"],
    [new Response(null, { status: 429, headers: { "retry-after": "120" } }), "retry"],
    [{ status: 409 }, "outcome"],
    [{ status: 502 }, "outcome"],
    [new TypeError("fetch failed"), "outcome"],
    [undefined, "outcome"],
  ])("comes from classifyHttp where %o certainly did not happen", async ([error, waitsFor]) => {
    const { run } = await acting({ run: throwing(error), classify: classifyHttp });
    expect(run.waiting?.for).toBe(waitsFor);
  });

  test("is not assumed when classify itself throws", async () => {
    const { run } = await acting({ run: dropped, classify: (error) => error.no.such });
    expect(run.waiting.for).toBe("outcome");
  });
});

describe("before a call runs", () => {
  test("recheck looks at the world after the wait, and can skip it", async () => {
    let paid = false;
    const { act, app } = await acting({ approval: true, recheck: () => !paid || "It was paid meanwhile." });
    paid = true;
    await app.answer("approve");
    expect(app.results()[0]).toContain("It was paid meanwhile.");
    expect(act.spy).not.toHaveBeenCalled();
  });

  test.for([false, "Not yours.", undefined])("allow refuses with %o, and nobody is asked", async (answer) => {
    const { act, app, run } = await acting({ approval: true, allow: () => answer });
    expect(run.status).toBe("succeeded");
    expect(app.results()[0]).toContain("not allowed");
    expect(act.spy).not.toHaveBeenCalled();
  });

  test("the tool and the instructions get the run's context, which nothing can change", async () => {
    const peek = spyTool("peek", {
      effect: "read",
      run(_input, { context }) {
        const seen = `${context.customer.id} ${context.since.getUTCFullYear()}`;
        context.customer.id = "changed";
        return seen;
      },
    });
    const app = await clerk({
      context: z.object({ customer: z.any(), since: z.iso.date().transform((day) => new Date(day)) }),
      instructions: ({ customer }) => `Serve ${customer.id}.`,
      tools: [peek],
      script: [calls(["peek", { context: { customer: { id: "c2" } } }]), calls("peek"), "Done."],
    });
    await app.go({ customer: { id: "c1" }, since: "2020-05-01" });
    expect(app.results()).toEqual(["c1 2020", "c1 2020"]);
    expect(app.seen.at(-1).instructions).toBe("Serve c1.");
  });
});

describe("a call that the model got wrong", () => {
  const input = z.object({ n: z.number() });

  test.for([
    ["broken JSON", { name: "act", arguments: '{"n": 1' }, "not valid JSON"],
    ["JSON nested too deep", { name: "act", arguments: `${"[".repeat(5000)}${"]".repeat(5000)}` }, "nested"],
    ["wrong arguments", { name: "act", input: { n: "one" } }, "expected number"],
    ["an unknown tool", { name: "constructor" }, "The tools are: act"],
  ])("(%s) gets an error result, and the good one runs once", async ([, bad, told]) => {
    const { act, app } = await acting(
      { input },
      { script: [{ calls: [bad] }, calls(["act", { n: 1 }]), "Done."] },
    );
    expect(app.results()).toEqual([expect.stringContaining(told), "act ok"]);
    expect(act.inputs()).toEqual([{ n: 1 }]);
  });
});

test("a result that JSON can't hold still counts as done, and keeps its contents", async () => {
  const result = { id: 2n ** 64n, tags: new Set(["a"]), byId: new Map([["k", 1]]) };
  const { app, run } = await acting({ run: () => Object.assign(result, { self: result }) });
  expect(run.report.done).toHaveLength(1);
  expect(app.results()).toEqual([
    '{"id":18446744073709551616,"tags":["a"],"byId":{"k":1},"self":"[Circular: 0]"}',
  ]);
});

test.for([
  [201, { done: [{ evidence: "the body" }] }],
  [422, { done: [], uncertain: [] }],
  [500, { done: [], uncertain: [{ cause: "HTTP 500: the body" }] }],
])("a returned Response with status %i is judged by that status", async ([status, report]) => {
  const { run } = await acting({ run: () => new Response("the body", { status }), classify: classifyHttp });
  expect(run.report).toMatchObject(report);
});

test("a tool does not run with a context that does not fit its own schema", async () => {
  const act = spyTool("act", { approval: false, context: z.object({ customer: z.string() }) });
  const app = await clerk({
    context: z.object({ customer: z.string().optional() }),
    tools: [act],
    script: once,
  });
  await app.go({});
  expect(app.results()[0]).toContain("context does not fit act");
  expect(act.spy).not.toHaveBeenCalled();
});

test("instructions can be async, and ones that are not text fail the run at no cost", async () => {
  const app = await clerk({ instructions: async ({ text }) => text });
  expect((await app.go({ text: "Be kind." })).status).toBe("succeeded");
  const { id } = await app.go({});
  expect(await app.settled(id)).toMatchObject({
    status: "failed",
    reason: expect.stringContaining("not text"),
    usage: { turns: 0 },
  });
  expect(app.seen).toMatchObject([{ instructions: "Be kind." }]);
});
