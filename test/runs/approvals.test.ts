import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { calls, clerk, eventually, spyTool } from "../support/apps.ts";

const tiered = ({ usd }) => usd > 50 && { approvers: [usd > 500 ? "finance" : "lead"] };
const refundTool = (options = {}) =>
  spyTool("refund", { input: z.object({ usd: z.number().positive() }), approval: tiered, ...options });
const refunding = (usd) => [calls(["refund", { usd }]), "Done."];
const decision = (app, { id, digest }, body) => app.api(`/v1/approvals/${id}/decision`, { digest, ...body });

describe("an approval", () => {
  test.for(["write", "idempotent"])("is needed by default for a %s, which then runs once", async (effect) => {
    const send = spyTool("send", { effect });
    const app = await clerk({ tools: [send], script: [calls(["send", { to: "a" }]), "Sent."] });
    const waiting = await app.go();
    expect(waiting).toMatchObject({ status: "waiting", waiting: { for: "approval" } });
    expect(waiting.report.needsYou).toMatchObject([{ kind: "approval", tool: "send" }]);
    expect(send.spy).not.toHaveBeenCalled();

    const [approval] = await app.approvals();
    expect(approval).toMatchObject({ runId: waiting.id, kind: "action", tool: "send", input: { to: "a" } });
    expect((await decision(app, approval, { decision: "approve" })).status).toBe(200);
    const run = await app.settled(waiting.id);
    expect(run).toMatchObject({ status: "succeeded", output: "Sent." });
    expect(run.report).toMatchObject({
      done: [{ tool: "send", evidence: "send ok", approvedBy: ["operator"] }],
      needsYou: [],
    });
    expect(send.inputs()).toEqual([{ to: "a" }]);
    expect((await decision(app, approval, { decision: "approve" })).status).toBe(409);
    expect(await app.approvals()).toEqual([]);
  });

  test("is skipped where the rule says false", async () => {
    const refund = refundTool();
    const app = await clerk({ tools: [refund], script: refunding(20) });
    expect((await app.go()).status).toBe("succeeded");
    expect(refund.inputs()).toEqual([{ usd: 20 }]);
  });

  test("that is denied tells the model who and why", async () => {
    const refund = refundTool();
    const app = await clerk({ tools: [refund], script: refunding(80) });
    await app.go();
    const run = await app.answer("deny", { by: "lead", note: "Out of policy." });
    expect(app.results()).toEqual(["[Note from lead: Out of policy.]\nNot run: lead denied it."]);
    expect(run.report.done).toEqual([]);
    expect(refund.spy).not.toHaveBeenCalled();
  });

  test("with named approvers can be denied, but not approved, by anyone else", async () => {
    const app = await clerk({ tools: [refundTool()], script: refunding(80) });
    await app.go();
    const [approval] = await app.approvals();
    expect((await decision(app, approval, { decision: "approve" })).status).toBe(403);
    expect((await decision(app, approval, { decision: "approve", input: { usd: 1 } })).status).toBe(403);
    await expect(app.decide(approval, "approve", { by: "intern" })).rejects.toThrow("Only lead");
    expect((await decision(app, approval, { decision: "deny" })).status).toBe(200);
  });

  test("is bound to its digest, and takes only its own kind of decision", async () => {
    const app = await clerk({ tools: [spyTool("send")], script: [calls("send", "send"), "Done."] });
    await app.go();
    const [first, second] = await app.approvals();
    expect((await decision(app, first, { decision: "approve", digest: second.digest })).status).toBe(409);
    expect((await decision(app, first, { decision: "approve", digest: undefined })).status).toBe(400);
    expect((await decision(app, first, { decision: "happened" })).status).toBe(400);
    expect((await decision(app, { ...first, id: `${first.id}9` }, { decision: "approve" })).status).toBe(404);
    expect(await app.approvals()).toHaveLength(2);
  });

  test("expires after three days, as a denial that shows under needsYou", async () => {
    const refund = refundTool();
    const app = await clerk({ tools: [refund], script: refunding(80) });
    const { id } = await app.go();
    const [approval] = await app.approvals();
    await app.advance("71h");
    expect(await app.approvals()).toHaveLength(1);
    await app.advance("1h");
    await expect(app.decide(approval, "approve", { by: "lead" })).rejects.toThrow("closed");
    const run = await app.settled(id);
    expect(run.report.needsYou).toMatchObject([{ kind: "expired", tool: "refund" }]);
    expect(app.results()).toEqual(["Not run: nobody approved it in time."]);
    expect(refund.spy).not.toHaveBeenCalled();
  });

  test("with a quorum counts each person once", async () => {
    const pay = spyTool("pay", { approval: { approvers: ["lead", "finance"], quorum: 2 } });
    const app = await clerk({ tools: [pay], script: [calls("pay"), "Done."] });
    await app.go();
    expect((await app.answer("approve", { by: "lead", note: "Once only." })).status).toBe("waiting");
    await expect(app.answer("approve", { by: "lead" })).rejects.toThrow("already");
    const run = await app.answer("approve", { by: "finance" });
    expect(run.report.done).toMatchObject([{ approvedBy: ["lead", "finance"], evidence: "pay ok" }]);
    expect(app.results()).toEqual(["[Note from lead: Once only.]\npay ok"]);
  });

  test("gets one result from fifty conflicting decisions at once", async () => {
    const send = spyTool("send");
    const app = await clerk({ tools: [send], script: [calls("send"), "Done."] });
    const { id } = await app.go();
    const [approval] = await app.approvals();
    const replies = await Promise.all(
      Array.from({ length: 50 }, (_, n) => decision(app, approval, { decision: n % 2 ? "approve" : "deny" })),
    );
    expect(replies.map((reply) => reply.status).sort()).toEqual([200, ...Array(49).fill(409)]);
    const winner = await replies.find((reply) => reply.ok).json();
    await app.settled(id);
    expect(send.spy).toHaveBeenCalledTimes(winner.decision === "approve" ? 1 : 0);
  });

  test.for([
    ["returns nothing", () => {}],
    ["throws", () => Promise.reject(new Error("rota is down"))],
    ["names nobody", () => ({ approvers: [] })],
    ["names a stranger", () => ({ approvers: ["mallory"] })],
  ])("rule that %s keeps the call from running", async ([, approval]) => {
    const send = spyTool("send", { approval });
    const app = await clerk({ tools: [send], script: [calls("send"), "Done."] });
    await app.go();
    expect(app.results()[0]).toMatch(/^Error: /);
    expect(send.spy).not.toHaveBeenCalled();
  });

  test("shows what will run: defaults filled in once, and unknown keys gone", async () => {
    const input = z.object({
      usd: z.number().default(100),
      ref: z.string().default(() => crypto.randomUUID()),
    });
    const pay = spyTool("pay", { input });
    const app = await clerk({ tools: [pay], script: [calls(["pay", { note: "only $1" }]), "Done."] });
    await app.go();
    const [approval] = await app.approvals();
    expect(approval.input).toEqual({ usd: 100, ref: expect.any(String) });
    await app.answer("approve");
    expect(pay.inputs()).toEqual([approval.input]);
  });

  test("applies a schema's transform once, and shows what comes of it", async () => {
    const input = z.object({
      usd: z.number().transform((usd) => usd * 100),
      to: z.string().default("treasury"),
    });
    const pay = spyTool("pay", { input });
    const app = await clerk({ tools: [pay], script: [calls(["pay", { usd: 7, onlyATest: true }]), "Done."] });
    await app.go();
    const [approval] = await app.approvals();
    expect(approval.input).toEqual({ usd: 7, to: "treasury" });
    await app.answer("approve");
    expect([approval.transformed, ...pay.inputs()]).toEqual(Array(2).fill({ usd: 700, to: "treasury" }));
  });

  test("is listed in pages, each once", async () => {
    const app = await clerk({ tools: [spyTool("send")], script: [calls("send", "send", "send"), "Done."] });
    await Promise.all([app.go(), app.go(), app.go()]);
    const ids = [];
    for (let query = ""; query !== null; ) {
      const page = await (await app.api(`/v1/approvals?limit=2${query}`)).json();
      ids.push(...page.items.map((each) => each.id));
      query = page.cursor && `&cursor=${page.cursor}`;
    }
    expect(ids).toHaveLength(9);
    expect(ids).toEqual((await app.approvals()).map((each) => each.id));
  });
});

describe("an edit", () => {
  test("is all that runs, and the model learns of it and gets the real result", async () => {
    const send = spyTool("send", { run: ({ to }) => `sent to ${to}` });
    const app = await clerk({ tools: [send], script: [calls(["send", { to: "all@x.example" }]), "Done."] });
    await app.go();
    const run = await app.answer("approve", { input: { to: "ann@x.example" } });
    expect(send.inputs()).toEqual([{ to: "ann@x.example" }]);
    expect(app.results()).toEqual([
      '[operator changed the arguments to {"to":"ann@x.example"}.]\nsent to ann@x.example',
    ]);
    expect(run.report.done).toMatchObject([{ input: { to: "ann@x.example" } }]);
  });

  test("past the editor's own limit goes to whoever may approve that", async () => {
    const refund = refundTool();
    const app = await clerk({ tools: [refund], script: refunding(80) });
    const { id } = await app.go();
    const [first] = await app.approvals();
    expect(await app.decide(first, "approve", { by: "lead", input: { usd: 900 } })).toMatchObject({
      status: "needs_others",
    });
    await app.settled(id);
    const [second] = await app.approvals();
    expect(second).toMatchObject({ approvers: ["finance"], input: { usd: 900 }, votes: [] });
    await expect(app.decide(second, "approve", { by: "lead" })).rejects.toThrow("Only finance");
    await expect(app.decide(first, "approve", { by: "lead" })).rejects.toThrow("closed");
    expect(refund.spy).not.toHaveBeenCalled();
    await app.answer("approve", { by: "finance" });
    expect(refund.inputs()).toEqual([{ usd: 900 }]);
  });

  test("that does not fit, or is not allowed, is refused and leaves the approval open", async () => {
    const refund = refundTool({ approval: true, allow: ({ usd }) => usd <= 100 || "Too much." });
    const app = await clerk({ tools: [refund], script: refunding(80) });
    await app.go();
    const [approval] = await app.approvals();
    expect((await decision(app, approval, { decision: "approve", input: { usd: -1 } })).status).toBe(422);
    const refused = await decision(app, approval, { decision: "approve", input: { usd: 101 } });
    expect([refused.status, (await refused.json()).error.message]).toEqual([
      403,
      expect.stringContaining("Too much."),
    ]);
    expect(await app.approvals()).toEqual([approval]);
  });

  test("voids the votes for the old arguments", async () => {
    const refund = refundTool({ approval: { approvers: ["lead", "finance"], quorum: 2 } });
    const app = await clerk({ tools: [refund], script: refunding(80) });
    await app.go();
    await app.answer("approve", { by: "lead" });
    await app.answer("approve", { by: "finance", input: { usd: 90 } });
    expect(await app.approvals()).toMatchObject([{ input: { usd: 90 }, votes: ["finance"] }]);
    expect(refund.spy).not.toHaveBeenCalled();
  });
});

describe("several gated calls", () => {
  test("the second is denied, then the first approved: only the first runs, and each has one result", async () => {
    const [a, b] = [spyTool("a"), spyTool("b")];
    const app = await clerk({ tools: [a, b], script: [calls("a", "b"), "Done."] });
    const { id } = await app.go();
    const [first, second] = await app.approvals();
    await app.decide(second, "deny");
    expect((await app.settled(id)).status).toBe("waiting");
    await app.decide(first, "approve");
    await app.settled(id);
    expect(app.results()).toEqual(["a ok", "Not run: operator denied it."]);
    expect([a.spy.mock.calls.length, b.spy.mock.calls.length]).toEqual([1, 0]);
  });

  test("after a denial, later writes are skipped unless they were approved", async () => {
    const tools = [spyTool("a"), spyTool("b"), spyTool("c"), spyTool("d", { approval: false })];
    const app = await clerk({ tools, script: [calls("a", "b", "c", "d"), "Done."] });
    const { id } = await app.go();
    const [a, b] = await app.approvals();
    await app.decide(b, "approve");
    await app.settled(id);
    expect(tools[1].spy).not.toHaveBeenCalled();
    await app.decide(a, "deny");
    await app.settled(id);
    const skipped = expect.stringContaining("the earlier call to a did not happen");
    expect(app.results()).toEqual([expect.stringContaining("denied"), "b ok", skipped, skipped]);
  });

  test("A is denied and the model proposes B: A's old link is refused as closed, and B still waits", async () => {
    const send = spyTool("send");
    const app = await clerk({
      tools: [send],
      script: [calls(["send", { to: "A" }]), calls(["send", { to: "B" }]), "Done."],
    });
    await app.go();
    const [a] = await app.approvals();
    await app.answer("deny");
    const [b] = await app.approvals();
    for (const { digest } of [a, b]) {
      const body = new URLSearchParams({ decision: "approve", digest });
      const response = await app.fetch(app.link(a, "operator"), { method: "POST", body });
      expect([response.status, await response.text()]).toEqual([409, expect.stringContaining("closed")]);
    }
    expect(await app.approvals()).toMatchObject([{ id: b.id, input: { to: "B" } }]);
    expect(send.spy).not.toHaveBeenCalled();
  });
});

describe("a notice", () => {
  test("has gone out by the time that a test app says its run has settled", async () => {
    const sent = [];
    const notify = ({ kind }) => sleep(500).then(() => void sent.push(kind));
    const app = await clerk({ tools: [spyTool("send")], script: [calls("send")], notify });
    await app.go();
    expect(sent).toEqual(["approval"]);
  });

  test("that decides its own approval leaves a test app's run settled at its end", async () => {
    const notify = ({ approval }) => sleep(300).then(() => app.decide(approval, "approve"));
    const app = await clerk({ tools: [spyTool("send")], script: [calls("send"), "Done."], notify });
    expect((await app.go()).status).toBe("succeeded");
  });

  test("that is still being sent when the approval arrives holds nothing up", async () => {
    const sending = Promise.withResolvers();
    const send = spyTool("send");
    const app = await clerk({
      tools: [send],
      script: [calls("send"), "Done."],
      notify: () => sending.promise,
    });
    const id = await app.start();
    await eventually(() => expect(app.outbox).toHaveLength(1));
    await app.decide(app.outbox[0].approval, "approve");
    expect((await app.settled(id)).status).toBe("succeeded");
    expect(send.spy).toHaveBeenCalledOnce();
    sending.resolve();
  });

  test("is sent again after an outage, with the same link, which reaches no log, trace or API reply", async () => {
    let down = true;
    const notify = ({ link }) =>
      down ? Promise.reject(new Error(`could not mail ${link} or ${encodeURIComponent(link)}`)) : undefined;
    const app = await clerk({ tools: [refundTool()], script: refunding(80), notify });
    const run = await app.go();
    await eventually(() => expect(app.logs.filter(({ level }) => level === "warn")).toHaveLength(1));
    down = false;
    await eventually(async () => {
      await app.advance("5s");
      expect(app.outbox.length).toBeGreaterThan(1);
    });
    const [first, second] = app.outbox;
    expect(first).toMatchObject({
      to: "lead",
      person: { email: "lead@shop.example" },
      link: second.link,
      id: second.id,
    });
    const signature = first.link.split(".").at(-1);
    expect(JSON.stringify([app.logs, run, await app.trace(run.id), await app.approvals()])).not.toContain(
      signature,
    );
  });
});
