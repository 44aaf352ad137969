import { agent, defineApp, ToolError, workflow } from "belay-agents";
import { scriptedModel, testApp } from "belay-agents/testing";
import { expect, onTestFinished, test } from "vitest";
import { span, timelineOf } from "../../src/records/timeline.ts";
import { calls, clerk, spyTool } from "../support/apps.ts";

/** Each span as a line, under its parent. */
function outline(spans, parentId = undefined, indent = "") {
  return spans
    .filter((each) => each.parentId === parentId && each.kind !== "wait")
    .flatMap((each) => [
      `${indent}${each.kind} ${each.name} ${each.status}`,
      ...outline(spans, each.id, `${indent}  `),
    ]);
}

/** Also checks what must hold for every journal, and for every start of it. */
function checked(entries) {
  const spans = timelineOf(entries);
  const ids = spans.map(({ id }) => id);
  expect(new Set(ids).size).toBe(ids.length);
  for (const [index, each] of spans.entries()) {
    expect(span.parse(each)).toEqual(each);
    if (each.kind !== "run") expect(ids.slice(0, index)).toContain(each.parentId);
    expect(each.end === undefined).toBe(each.status === "open");
  }
  for (let length = 1; length < entries.length; length++)
    for (const [index, early] of timelineOf(entries.slice(0, length)).entries())
      expect(spans[index]).toEqual(
        early.end === undefined ? expect.objectContaining({ id: early.id }) : early,
      );
  return spans;
}

const journal = (...entries) =>
  [
    { type: "run.created", runId: "run_1", agent: "clerk", trigger: { kind: "api" }, input: { text: "Go." } },
    ...entries,
  ].map((entry, at) => ({ v: 1, at, ...entry }));
const request = { type: "model.requested", model: "m", usd: 0.5, outputTokens: 10 };
const reply = (...names) => ({
  type: "model.replied",
  finish: "complete",
  usd: 0.1,
  message: { text: "", calls: names.map((name) => ({ id: name, name, arguments: "{}" })) },
});

test("a run with an approval, a second try and a check, while it waits and after", async () => {
  const refund = spyTool("refund", { approval: { approvers: ["lead"] } });
  refund.spy.mockRejectedValueOnce(new ToolError("Busy.", { retryAfter: "1s" }));
  const app = await clerk({
    tools: [refund],
    price: { input: 1, output: 1 },
    done: [{ name: "refunded", run: () => true }],
    script: [
      { ...calls(["refund", { usd: 9 }]), reasoning: "It is due.", usage: { input: 7, output: 3 } },
      "Done.",
    ],
  });
  const { id } = await app.go();
  const open = checked(await app.trace(id)).filter(({ status }) => status === "open");
  expect(open.map(({ kind }) => kind)).toEqual(["run", "tool", "approval", "wait"]);

  await app.answer("approve", { by: "lead", input: { usd: 5 }, note: "Less." });
  const spans = checked(await app.trace(id));
  expect(outline(spans)).toEqual([
    "run clerk ok",
    "  model scripted ok",
    "  tool refund ok",
    "    approval refund ok",
    "    try refund error",
    "    try refund ok",
    "  model scripted ok",
    "  checks checks ok",
  ]);
  const first = (kind) => spans.find((each) => each.kind === kind);
  expect(first("model")).toMatchObject({
    attributes: { usd: 0.00001, usage: { input: 7, output: 3 }, estimated: false },
    content: { reasoning: "It is due." },
  });
  expect(first("tool")).toMatchObject({
    attributes: { tries: 2, outcome: "done", operationId: refund.operationIds()[0] },
    content: { input: '{"usd":5}', output: "refund ok" },
  });
  expect(first("approval")).toMatchObject({
    attributes: { outcome: "approved", decisions: [{ by: "lead", decision: "approve" }] },
    content: { input: '{"usd":9}', note: "lead: Less." },
  });
});

test("a workflow's steps nest under their items, and a child under its step", async () => {
  const look = spyTool("look", { effect: "read" });
  const helper = agent({ name: "helper", model: scriptedModel(["Hi."]), instructions: "Help." });
  const flow = workflow({
    name: "flow",
    async run(_input, step) {
      await step.each("orders", ["a", "b"], { key: String }, (order, step) => step.tool(look, { order }));
      await step.agent("ask", helper, "Go.");
    },
    tools: [look],
  });
  const app = await testApp(defineApp({ agents: [flow, helper] }));
  onTestFinished(app.close);
  const { id } = await app.run("flow");
  await expect.poll(async () => (await app.settled(id)).status).toBe("succeeded");
  const item = ["    item item ok", "      tool look ok", "        try look ok"];
  expect(outline(checked(await app.trace(id)))).toEqual([
    "run flow ok",
    "  step orders ok",
    ...item,
    ...item,
    "  step ask ok",
    "    child helper ok",
  ]);
});

test("a summary's request is part of its compaction, and does not shift the calls' numbers", () => {
  const spans = checked(
    journal(
      request,
      { type: "model.failed", cause: "Too long.", billed: false, overflowedAt: 9 },
      { ...request, purpose: "summary" },
      reply(),
      { type: "context.compacted", keep: 0, text: "So far." },
      request,
      reply("pay"),
      { type: "call.started", call: "1.1", effect: "write", write: { operationId: "op", input: {} } },
      { type: "worker.lost", cause: "it stopped" },
      { type: "call.unknown", call: "1.1", cause: "The worker was lost." },
    ),
  );
  expect(outline(spans)).toEqual([
    "run clerk open",
    "  model m error",
    "  compaction compaction ok",
    "    model m ok",
    "  model m ok",
    "  tool pay open",
    "    try pay unknown",
  ]);
  expect(spans[1]).toMatchObject({
    start: 1,
    end: 2,
    attributes: { usd: 0 },
    content: { error: "Too long." },
  });
});

test("an outside agent's events are under its session, and a tool that never ended is unknown", () => {
  const said = (event) => ({ type: "outside.reported", event });
  const spans = checked(
    journal(
      { type: "outside.started" },
      said({ kind: "thought", text: "Hmm." }),
      said({ kind: "tool", id: "a", title: "Read a.ts", status: "started", input: "a.ts" }),
      said({ kind: "tool", id: "b", title: "Test", status: "started" }),
      said({ kind: "tool", id: "a", title: "Read a.ts", status: "completed", output: "code" }),
      { type: "outside.ended", cause: "It exited.", usd: null, crashed: "agent" },
    ),
  );
  expect(outline(spans).slice(1)).toEqual([
    "  session session error",
    "    event thought ok",
    "    event tool ok",
    "    event tool unknown",
  ]);
  expect(spans[3]).toMatchObject({ start: 3, end: 5, content: { input: "a.ts", output: "code" } });
});

test("a continued run gets a second span, and entries of unknown types are passed over", () => {
  const entries = journal(
    { type: "not.invented" },
    { type: "run.ended", status: "stopped", reason: "No turns." },
    { type: "job.marked" },
    { type: "run.continued" },
    request,
    reply(),
    { type: "run.ended", status: "succeeded" },
  );
  expect(outline(checked(entries))).toEqual(["run clerk error", "run clerk ok", "  model m ok"]);
});
