import { once } from "node:events";
import { createServer } from "node:net";
import { openai } from "belay-agents";
import { describe, expect, onTestFinished, test } from "vitest";
import { calls, clerk, eventually, spyTool } from "../support/apps.ts";
import { startModelServer } from "../support/model-server.ts";

describe.for(["chat", "responses"])("on %s", (api) => {
  /** The stand-in server gives each reply once, and then keeps to the last. */
  async function served(replies, { model = {}, name = "gpt-5.5", ...options } = {}) {
    const server = await startModelServer(() => (replies.length > 1 ? replies.shift() : replies[0]));
    onTestFinished(server.stop);
    const app = await clerk({
      model: openai(name, { api, baseURL: server.url, apiKey: server.apiKey, ...model }),
      ...options,
    });
    return { app, server };
  }
  const answer = { text: "Done.", usage: { input: 100, output: 10 } };

  test("passing faults are retried, and a refused request costs nothing", async () => {
    const { app } = await served([{ status: 500 }, { status: 503 }, answer]);
    expect(await app.go()).toMatchObject({
      status: "succeeded",
      usage: { turns: 1, usd: 0.0008, estimated: false },
    });
  });

  test("Retry-After is kept, with the run parked", async () => {
    const { app, server } = await served([{ status: 429, headers: { "retry-after": "600" } }, answer]);
    const { id, waiting } = await app.go();
    expect(waiting.for).toBe("model");
    await app.advance("9m");
    await app.settled(id);
    expect(server.requests).toHaveLength(1);
    await app.advance("1m");
    expect((await app.settled(id)).status).toBe("succeeded");
  });

  test("an outage fails the run only after 24 hours", async () => {
    const { app } = await served([{ status: 503, headers: { "retry-after": "60" } }]);
    const { id } = await app.go();
    await app.advance("23h");
    expect((await app.settled(id)).status).toBe("waiting");
    await app.advance("1h");
    expect(await app.settled(id)).toMatchObject({
      status: "failed",
      reason: expect.stringContaining("24 hours"),
    });
  });

  test("a bad key fails at once, with its cause and without the key", async () => {
    const { app } = await served([answer], { model: { apiKey: "sk-wrong-wrong-wrong" } });
    const run = await app.go();
    expect(run).toMatchObject({ status: "failed", reason: expect.stringMatching(/key/i), usage: { usd: 0 } });
    expect(JSON.stringify([await app.trace(run.id), app.logs])).not.toContain("sk-wrong");
  });

  test("an empty quota fails at once", async () => {
    const { app, server } = await served([
      { status: 429, error: { type: "insufficient_quota", message: "No credit." } },
    ]);
    expect(await app.go()).toMatchObject({ status: "failed", reason: expect.stringContaining("No credit.") });
    expect(server.requests).toHaveLength(1);
  });

  test.for([
    ["stalls", { stall: true }, { model: { stallTimeout: "1s" } }],
    ["breaks", { broken: true }, {}],
    ["outlasts the step's time", { stall: true }, { budget: { perStep: { time: "1s" } } }],
  ])(
    "a stream that %s is tried again, and its reservation kept as an estimate",
    async ([, fault, options]) => {
      const send = spyTool("send", { approval: false });
      const { app } = await served([{ ...calls("send"), ...fault }, answer], { tools: [send], ...options });
      const run = await app.go();
      expect(run).toMatchObject({ status: "succeeded", usage: { estimated: true, turns: 2 } });
      expect(run.usage.usd).toBeGreaterThan(0.24);
      expect(send.spy).not.toHaveBeenCalled();
    },
  );

  test("a server that drops every connection costs two reservations, however many runs meet it", async () => {
    const server = createServer((socket) => socket.once("data", () => socket.destroy()));
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => server.close());
    const app = await clerk({
      model: openai("gpt-5.5", { api, baseURL: `http://127.0.0.1:${server.address().port}/v1` }),
    });
    const first = await app.go();
    const second = await app.go();
    expect([first, second]).toMatchObject([
      { status: "waiting", usage: { turns: 2, estimated: true } },
      { status: "waiting", usage: { turns: 0, usd: 0 } },
    ]);
  });

  test("a reply that is cut off is neither an answer nor a call", async () => {
    const send = spyTool("send", { approval: false });
    const cut = [
      { text: "Half an ans", finish: "length" },
      { ...calls("send"), finish: "length" },
    ];
    const { app } = await served([...cut, answer], { tools: [send] });
    expect((await app.go()).output).toBe("Done.");
    expect(send.spy).not.toHaveBeenCalled();
  });

  test("an empty reply is no answer", async () => {
    expect((await (await served([{ text: " " }, answer])).app.go()).output).toBe("Done.");
    expect(await (await served([{ text: "" }])).app.go()).toMatchObject({
      status: "failed",
      usage: { turns: 3 },
    });
  });

  test("a server that bills more than the worst case gets no further request", async () => {
    const { app, server } = await served([{ ...calls("look"), usage: { input: 90_000, output: 10 } }], {
      tools: [spyTool("look", { effect: "read" })],
    });
    expect(await app.go()).toMatchObject({
      status: "stopped",
      reason: expect.stringContaining("worst case"),
      usage: { usd: 0.4503 },
    });
    expect(server.requests).toHaveLength(1);
  });

  test("a refusal fails the run", async () => {
    const { app } = await served([{ refusal: "I can't help with that." }]);
    expect(await app.go()).toMatchObject({
      status: "failed",
      output: null,
      reason: expect.stringContaining("can't help"),
    });
  });

  test("a provider's opaque field is sent back unchanged after a pause", async () => {
    const extra = { extra_content: { google: { thought_signature: "c2lnbmVk+/==" } } };
    const { app, server } = await served([{ calls: [{ name: "send", input: {}, extra }] }, answer], {
      tools: [spyTool("send")],
    });
    await app.go();
    expect((await app.answer("approve")).status).toBe("succeeded");
    expect(JSON.stringify(server.requests[1].body)).toContain(JSON.stringify(extra).slice(1, -1));
  });

  test("a cancel interrupts the call", async () => {
    const { app, server } = await served([{ stall: true }]);
    const id = await app.start();
    await eventually(() => expect(server.requests).toHaveLength(1));
    await app.api(`/v1/runs/${id}/cancel`, {});
    expect(await app.settled(id)).toMatchObject({ status: "cancelled", usage: { estimated: true } });
  });

  test("an unknown price is shown as unknown, and is a start-up error with a usd limit", async () => {
    const { app } = await served([answer], { name: "home-grown-7b" });
    expect((await app.go()).usage.usd).toBeNull();
    for (const budget of [{ usd: 1 }, { perStep: { usd: 1 } }, { perDay: { usd: 1 } }]) {
      await expect(served([answer], { name: "home-grown-7b", budget })).rejects.toThrow(
        /price of "home-grown-7b" is unknown.*price:/,
      );
    }
  });
});
