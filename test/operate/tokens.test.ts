import { defineApp, event, memory } from "belay-agents";
import { testApp } from "belay-agents/testing";
import { describe, expect, test } from "vitest";
import { API } from "../../src/http/api/index.ts";
import { calls, eventually, spyTool } from "../support/apps.ts";
import { operated, refusal, scripted, TOKENS } from "./setup.ts";

const paying = (approval = true, options = {}) => {
  const pay = spyTool("pay", { approval });
  return operated(scripted([calls("pay"), "Done."], { tools: [pay], ...options })).then((app) => ({
    ...app,
    pay,
  }));
};
const begin = async (app, name) =>
  app.settled((await app.as(name)("POST /runs", { body: { agent: "clerk", input: "Go." } })).id);
async function approve(app, name, decision = "approve") {
  const [{ id, digest }] = await app.approvals();
  return app.as(name)("POST /approvals/:id/decision", { id, body: { decision, digest } });
}

test("each role reaches exactly its routes", async () => {
  const app = await paying();
  const { id } = await app.go();
  async function reached(name) {
    const addresses = [];
    for (const address of Object.keys(API).filter(
      (each) => !each.endsWith("/events") || each.startsWith("POST"),
    )) {
      const status = await app
        .as(name)(address, { id, name: "clerk", path: "a", folder: "files" })
        .then(
          () => 200,
          (error) => error.status,
        );
      if (status !== 403) addresses.push(address);
    }
    return addresses;
  }
  expect((await reached("shop")).sort()).toEqual(
    ["DELETE /session", "GET /session", "POST /events", "POST /runs"]
      .concat(Object.keys(API).filter((each) => each.includes("openapi")))
      .sort(),
  );
  expect((await reached("auditor")).filter((each) => !each.startsWith("GET "))).toEqual([
    "POST /session",
    "DELETE /session",
  ]);
});

test("a token that starts runs follows its own, and can't decide even their approvals", async () => {
  const app = await paying();
  const { id, startedBy } = await begin(app, "shop");
  expect([startedBy, (await app.as("shop")("GET /runs/:id", { id })).status]).toEqual(["shop", "waiting"]);
  await expect(approve(app, "shop")).rejects.toMatchObject(refusal(403, '"operate"'));
  await expect(approve(app, "auditor", "deny")).rejects.toMatchObject(refusal(403));
  expect(app.pay.spy).not.toHaveBeenCalled();
  await app.as("shop")("POST /runs/:id/cancel", { id });
  expect((await app.ended(id)).status).toBe("cancelled");
});

test("one token's idempotency key is not another's", async () => {
  const app = await operated(scripted());
  const start = (name) =>
    app.as(name)("POST /runs", {
      body: { agent: "clerk", input: "Go." },
      headers: { "idempotency-key": "1" },
    });
  const [first, again, other] = [await start("shop"), await start("shop"), await start("oncall")];
  expect([again.id === first.id, other.id === first.id]).toEqual([true, false]);
});

describe("a decision with a token", () => {
  test("is the operator's, and says whose token it was", async () => {
    const app = await paying();
    const { id } = await app.go();
    await approve(app, "oncall");
    expect(await app.trace(id)).toContainEqual(
      expect.objectContaining({ type: "approval.decided", by: "operator", token: "oncall" }),
    );
  });

  test("is a person's own if the token has their name, and counts once", async () => {
    const app = await paying({ approvers: ["lead", "operator"], quorum: 2 });
    await app.go();
    expect((await approve(app, "lead")).status).toBe("needs_others");
    await expect(approve(app, "lead")).rejects.toMatchObject(refusal(409, "already"));
    expect((await approve(app, "oncall")).status).toBe("decided");
  });

  test("can't stand in for a named approver", async () => {
    const app = await paying({ approvers: ["finance"] });
    await app.go();
    await expect(approve(app, "lead")).rejects.toMatchObject(refusal(403, "Only finance"));
  });

  test("can't come from whoever asked, where the rule says so", async () => {
    const app = await paying({ notRequester: true });
    await begin(app, "oncall");
    await expect(approve(app, "oncall")).rejects.toMatchObject(refusal(403, "someone else"));
    expect((await approve(app, "lead")).status).toBe("decided");
  });
});

test("what people do is recorded with who and when: in the run's trace, or else in the audit list", async () => {
  const app = await paying(true, { on: [event("ping")], use: [memory({ scope: "agent" })] });
  const { id } = await begin(app, "shop");
  await app.as("lead")("POST /runs/:id/messages", { id, body: { text: "Hurry." } });
  await app.ended(id);
  await app.ask("POST /runs/:id/acceptance", { id, body: { accepted: false } });
  const trace = await app.trace(id);
  expect(trace[0].trigger).toEqual({ kind: "api", by: "shop" });
  expect(trace.filter(({ by }) => by).map(({ type, by }) => [type, by])).toEqual([
    ["message.received", "lead"],
    ["job.marked", "oncall"],
  ]);
  const sent = await app.as("shop")("POST /events", { body: { name: "ping" } });
  expect((await app.as("shop")("GET /runs/:id", { id: sent.id })).startedBy).toBe("shop");

  const forget = (name) =>
    app.fetch("/v1/agents/clerk/memory?key=x", {
      method: "DELETE",
      headers: { authorization: `Bearer ${TOKENS[name].secret}` },
    });
  expect([(await forget("auditor")).status, (await forget("oncall")).status]).toEqual([403, 200]);
  await app.advance("1s");
  await app.as("lead")("POST /agents/:name/pause", { name: "clerk" });
  await app.advance("1s");
  await app.ask("DELETE /runs/:id", { id });
  const first = await app.as("auditor")("GET /audit", { query: { limit: 2 } });
  const rest = await app.as("auditor")("GET /audit", { query: { cursor: first.cursor } });
  expect([...first.items, ...rest.items]).toEqual([
    { at: expect.any(String), by: "oncall", action: "erase", target: id },
    { at: expect.any(String), by: "lead", action: "pause", target: "clerk" },
    { at: expect.any(String), by: "oncall", action: "DELETE", target: "/v1/agents/clerk/memory" },
  ]);
});

test("a token that a tool comes across is kept from the model and the journal", async () => {
  const look = spyTool("look", { effect: "read", run: () => `It is ${TOKENS.oncall.secret}.` });
  const app = await operated(scripted([calls("look"), "Done."], { tools: [look] }));
  expect(JSON.stringify(await app.trace((await app.go()).id))).toContain("It is [secret].");
});

test.each([
  ["missing, or shorter", { ci: { secret: undefined, role: "start" } }],
  ["missing, or shorter", { ci: { secret: "short", role: "start" } }],
  ["role", { ci: { secret: "a token that is long enough", role: "admin" } }],
  ["Use another name", { operator: TOKENS.shop }],
  ["the same as another", { a: TOKENS.shop, b: { ...TOKENS.shop, role: "operate" } }],
])("a wrong token stops the start: %s", async (said, tokens) => {
  await expect(async () => testApp(defineApp({ tokens, agents: [scripted()] }))).rejects.toThrow(said);
});

test("a token does not fill a quorum as the operator and then, once it is escalated, as its holder", async () => {
  const escalate = { after: "1h", to: ["lead"] };
  const app = await paying({ approvers: ["operator", "finance"], quorum: 2, escalate });
  await app.go();
  await expect(approve(app, "lead")).rejects.toMatchObject(refusal(403, "escalated"));
  await app.advance("2h");
  await eventually(async () => expect((await approve(app, "lead")).status).toBe("needs_others"));
});

describe("a token that only starts runs", () => {
  const on = [event("order", { thread: () => "t", cancelWhen: ({ closed }) => closed === true })];
  const post = (app, name, headers = {}) =>
    app.as(name)("POST /runs", { body: { agent: "clerk", input: `From ${name}.`, thread: "t" }, headers });

  test("can't add to, cancel or be told of a thread's run that another started", async () => {
    const app = await paying(true, { on });
    const { id } = await app.settled((await post(app, "oncall")).id);
    await expect(post(app, "shop")).rejects.toMatchObject(refusal(403, "thread"));
    for (const data of [{}, { closed: true }])
      await expect(app.as("shop")("POST /events", { body: { name: "order", data } })).rejects.toMatchObject(
        refusal(403),
      );
    await approve(app, "oncall");
    expect((await app.ended(id)).status).toBe("succeeded");
    await expect(post(app, "shop")).rejects.toMatchObject(refusal(403, "thread"));
    expect(await app.found()).toEqual([id]);
  });

  test("goes on with a thread of its own, which an operator can join and take over", async () => {
    const app = await paying(true, { on });
    const key = { "Idempotency-Key": "first" };
    const end = (id) => app.ask("POST /runs/:id/cancel", { id }).then(() => app.ended(id));
    const first = await app.settled((await post(app, "shop", key)).id);
    expect([(await post(app, "shop")).id, (await post(app, "oncall")).id]).toEqual([first.id, first.id]);
    await end(first.id);
    await end((await post(app, "shop")).id);
    await post(app, "oncall");
    expect([(await post(app, "shop", key)).id, (await app.found()).length]).toEqual([first.id, 3]);
  });
});
