import { webhook } from "belay-agents";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { calls, clerk, spyTool } from "../support/apps.ts";

const RUN = `run_${"0".repeat(32)}`;

describe("no route but /healthz is open", () => {
  const routes = [
    "POST /v1/runs",
    "GET /v1/runs",
    `GET /v1/runs/${RUN}`,
    `GET /v1/runs/${RUN}/trace`,
    `GET /v1/runs/${RUN}/events`,
    `POST /v1/runs/${RUN}/messages`,
    `POST /v1/runs/${RUN}/cancel`,
    "GET /v1/approvals",
    "POST /v1/approvals/x/decision",
    "POST /v1/sync",
    "GET /v1/unknown",
    "GET /api/inngest",
    "PUT /api/inngest",
    "POST /api/inngest?fnId=belay-clerk-start&stepId=step",
  ];
  const now = Math.round(Date.now() / 1000);

  test.for([
    ["no credential", {}],
    ["an empty one", { authorization: "Bearer " }],
    ["a wrong one", { authorization: "Bearer wrong", "x-inngest-signature": `t=${now}&s=${"0".repeat(64)}` }],
  ])("to %s", async ([, headers]) => {
    const app = await clerk({});
    for (const route of routes) {
      const [method, path] = route.split(" ");
      for (const body of method === "GET" ? [undefined] : ['{"agent":"clerk","input":"Go."}', "not json"]) {
        expect([route, (await app.fetch(path, { method, headers, body })).status]).toEqual([route, 401]);
      }
    }
    expect((await app.fetch("/healthz")).status).toBe(200);
    expect((await (await app.api("/v1/runs")).json()).items).toEqual([]);
  });
});

describe("POST /v1/runs", () => {
  test("takes text or JSON", async () => {
    const app = await clerk({});
    await app.run("clerk", "Plain text.");
    await app.run("clerk", { order: 7 });
    expect(app.seen.map((turn) => turn.input)).toEqual(["Plain text.", '{"order":7}']);
  });

  test("keeps every digit of a large id, for the model and for a tool", async () => {
    const id = "820982911946154508";
    const [byText, byNumber] = [z.string(), z.number()].map((type, n) =>
      spyTool(`t${n}`, { effect: "read", input: z.object({ id: type }) }),
    );
    const script = [{ calls: ["t0", "t1"].map((name) => ({ name, arguments: `{"id": ${id}}` })) }, "Done."];
    const app = await clerk({
      tools: [byText, byNumber],
      script,
      on: [webhook({ name: "in", sender: "github", secret: "s", input: (payload) => payload })],
    });
    await app.settled((await (await app.deliver("in", `{"id": ${id}, "big": 1e30}`)).json()).id);
    expect(app.seen[0].input).toBe(`{"id":"${id}","big":1e+30}`);
    expect([byText.inputs(), byNumber.inputs()]).toEqual([[{ id }], []]);
  });

  test("with an Idempotency-Key starts one run, and refuses the key for another request", async () => {
    const app = await clerk({});
    const post = (input) => app.api("/v1/runs", { agent: "clerk", input }, { "idempotency-key": "k1" });
    const replies = await Promise.all([post({ a: 1, b: 2 }), post({ b: 2, a: 1 })]);
    expect(replies.map((reply) => reply.status)).toEqual([202, 202]);
    expect(await replies[0].json()).toEqual(await replies[1].json());
    expect((await post("Other.")).status).toBe(409);
  });

  test.for([
    [404, /The agents are: clerk/, { agent: "nobody", input: "Go." }],
    [400, /input/, { agent: "clerk", context: { id: "1" } }],
    [422, /empty/, { agent: "clerk", input: " ", context: { id: "1" } }],
    [400, /no option "contxt"/, { agent: "clerk", input: "Go.", contxt: {} }],
    [422, /context does not fit.*id/s, { agent: "clerk", input: "Go." }],
    [413, /64 KB/, { agent: "clerk", input: "Go.", context: { id: "x".repeat(70_000) } }],
    [400, /expected object/, ["clerk"]],
  ])("answers %i %s, and starts nothing", async ([status, message, body]) => {
    const app = await clerk({ context: z.object({ id: z.string() }) });
    const response = await app.api("/v1/runs", body);
    expect([response.status, await response.json()]).toEqual([
      status,
      { error: { code: expect.any(String), message: expect.stringMatching(message) } },
    ]);
    expect((await (await app.api("/v1/runs")).json()).items).toEqual([]);
  });
});

test("runs are listed newest first, in pages, whether open or ended", async () => {
  const app = await clerk({
    tools: [spyTool("send")],
    script: ({ input }) => (input === "wait" ? calls("send") : "Done."),
  });
  const runs = [];
  for (const input of ["end", "wait", "end"]) runs.unshift(await app.run("clerk", input));
  const first = await (await app.api("/v1/runs?limit=2")).json();
  expect(first.items).toEqual(runs.slice(0, 2));
  expect(await (await app.api(`/v1/runs?limit=2&cursor=${first.cursor}`)).json()).toEqual({
    items: runs.slice(2),
    cursor: null,
  });
  for (const query of ["limit=0", "limit=many", "cursor=x", "staus=failed"])
    expect((await app.api(`/v1/runs?${query}`)).status).toBe(400);
});

test.for([RUN, "x:summary", "..%2F..%2Fstore"])("the unknown run %s is a 404 everywhere", async (id) => {
  const app = await clerk({});
  for (const [path, body] of [
    [""],
    ["/trace"],
    ["/events"],
    ["/cancel", {}],
    ["/messages", { text: "Hi" }],
  ]) {
    expect((await app.api(`/v1/runs/${id}${path}`, body)).status).toBe(404);
  }
});

test("the report holds what the journal shows, not what the model claims", async () => {
  const app = await clerk({ tools: [spyTool("refund")], script: ["I have refunded the order."] });
  expect((await app.go()).report).toEqual({
    done: [],
    uncertain: [],
    proposed: [],
    needsYou: [],
    checks: [],
    checked: "Nothing was checked.",
  });
});

test("events stream the journal live to its end, and resume from Last-Event-ID", async () => {
  const app = await clerk({ tools: [spyTool("send")], script: [calls("send"), "Line one.\nLine two."] });
  const { id } = await app.go();
  const before = await app.trace(id);
  const entriesIn = async (response) =>
    [...(await response.text()).matchAll(/^data: (.*)$/gm)].map(([, data]) => JSON.parse(data));
  const live = await app.api(`/v1/runs/${id}/events`);
  expect(live.headers.get("content-type")).toBe("text/event-stream");
  const streamed = entriesIn(live);
  await app.answer("approve");

  const trace = await app.trace(id);
  expect(trace.slice(0, before.length)).toEqual(before);
  expect(trace.map((entry) => entry.type).join(" ")).toBe(
    "run.created model.requested model.replied approval.requested run.parked approval.decided " +
      "call.started call.finished approval.closed model.requested model.replied run.ended",
  );
  expect(await streamed).toEqual(trace);
  const resume = (position) =>
    app.api(`/v1/runs/${id}/events`, undefined, { "last-event-id": String(position) });
  expect(await entriesIn(await resume(4))).toEqual(trace.slice(4));
  expect((await resume(trace.length)).status).toBe(204);
});
