import { describe, expect, test } from "vitest";
import { calls, clerk, eventually, never, spyTool } from "../support/apps.ts";

const cancel = (app, id) => app.api(`/v1/runs/${id}/cancel`, {});
const say = (app, id, text) => app.api(`/v1/runs/${id}/messages`, { text });

describe("cancel", () => {
  test("ends a queued run before the model is asked", async () => {
    const first = Promise.withResolvers();
    const app = await clerk({ concurrency: 1, script: () => first.promise });
    await app.start();
    await eventually(() => expect(app.seen).toHaveLength(1));
    const id = await app.start();
    expect((await app.view(id)).status).toBe("queued");
    expect((await cancel(app, id)).status).toBe(202);
    first.resolve("Done.");
    expect(await app.settled(id)).toMatchObject({ status: "cancelled", usage: { turns: 0 } });
  });

  test("ends a waiting run and closes its approval", async () => {
    const send = spyTool("send");
    const app = await clerk({ tools: [send], script: [calls("send")] });
    const { id } = await app.go();
    const [approval] = await app.approvals();
    await cancel(app, id);
    await expect(app.decide(approval, "approve")).rejects.toThrow("closed");
    expect((await app.settled(id)).status).toBe("cancelled");
    expect(send.spy).not.toHaveBeenCalled();
  });

  test("lets a write that is under way finish and be reported, and starts nothing more", async () => {
    const reply = Promise.withResolvers();
    const tools = [
      spyTool("a", { approval: false, run: () => reply.promise }),
      spyTool("b", { approval: false }),
    ];
    const app = await clerk({ tools, script: [calls("a", "b")] });
    const id = await app.start();
    await eventually(() => expect(tools[0].spy).toHaveBeenCalled());
    await cancel(app, id);
    reply.resolve("landed");
    expect(await app.settled(id)).toMatchObject({
      status: "cancelled",
      report: { done: [{ tool: "a", evidence: "landed" }] },
    });
    expect(tools[1].spy).not.toHaveBeenCalled();
  });

  test("interrupts a read", async () => {
    const look = spyTool("look", { effect: "read", run: never });
    const app = await clerk({ tools: [look], script: [calls("look")] });
    const id = await app.start();
    await eventually(() => expect(look.spy).toHaveBeenCalled());
    await cancel(app, id);
    expect((await app.settled(id)).status).toBe("cancelled");
    expect(look.spy.mock.calls[0][1].signal.aborted).toBe(true);
  });

  test("leaves an unknown write in the report as uncertain", async () => {
    const send = spyTool("send", { approval: false, run: () => Promise.reject(new Error("reset")) });
    const app = await clerk({ tools: [send], script: [calls("send")] });
    const { id } = await app.go();
    await cancel(app, id);
    const report = { done: [], uncertain: [{ tool: "send" }], needsYou: [{ kind: "outcome" }] };
    expect(await app.settled(id)).toMatchObject({ status: "cancelled", report });
  });

  test("gets through to a run that commits as fast as it can", async () => {
    const budget = { turns: 100_000, toolCalls: 100_000 };
    const app = await clerk({
      tools: [spyTool("look", { effect: "read" })],
      budget,
      script: ({ turn }) => calls(["look", { turn }]),
    });
    const id = await app.start();
    await eventually(() => expect(app.seen.length).toBeGreaterThan(5));
    await cancel(app, id);
    expect((await app.settled(id)).status).toBe("cancelled");
  });

  test("changes nothing about a run that has ended", async () => {
    const app = await clerk({});
    const run = await app.go();
    const response = await cancel(app, run.id);
    expect([response.status, await response.json()]).toEqual([200, run]);
  });
});

describe("a message", () => {
  test("withdraws open approvals, and reaches the model after the calls' results", async () => {
    const send = spyTool("send");
    const app = await clerk({ tools: [send], script: [calls("send"), "Understood."] });
    const { id } = await app.go();
    const [approval] = await app.approvals();
    expect((await say(app, id, "Never mind.")).status).toBe(202);
    await expect(app.decide(approval, "approve")).rejects.toThrow("closed");
    expect((await app.settled(id)).output).toBe("Understood.");
    expect(app.seen.at(-1).messages.slice(-2)).toMatchObject([
      { role: "tool" },
      { role: "user", text: "Never mind." },
    ]);
    expect(send.spy).not.toHaveBeenCalled();
  });

  test.for([
    ["an answer", "Old answer."],
    ["a write", calls("send")],
  ])("that comes while the model writes %s overrules it", async ([, stale]) => {
    const reply = Promise.withResolvers();
    const send = spyTool("send", { approval: false });
    const app = await clerk({
      tools: [send],
      script: ({ turn }) => (turn === 1 ? reply.promise : "New answer."),
    });
    const id = await app.start();
    await eventually(() => expect(app.seen).toHaveLength(1));
    await say(app, id, "Change of plan.");
    reply.resolve(stale);
    expect((await app.settled(id)).output).toBe("New answer.");
    expect(send.spy).not.toHaveBeenCalled();
  });

  test("to a run that has ended is refused", async () => {
    const app = await clerk({});
    expect((await say(app, (await app.go()).id, "Hello?")).status).toBe(409);
  });
});
