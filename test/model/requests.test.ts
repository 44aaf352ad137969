import { stringify } from "safe-stable-stringify";
import { describe, expect, test } from "vitest";
import { chat } from "../../src/model/chat.ts";
import { openai } from "../../src/model/openai.ts";
import { requestBody } from "../../src/model/request.ts";
import { responses } from "../../src/model/responses.ts";
import { APIS, after, completeOnce, connect, delta, question, request } from "./setup.ts";

const signature = { extra_content: { google: { thought_signature: "c2ln" } } };
const withOpaqueFields = {
  text: "Checking.",
  extra: { vendor_state: { z: 1, a: [2] }, reasoning_content: "" },
  calls: [
    { name: "lookup", extra: signature },
    { name: "lookup", input: { order: "8" } },
  ],
};

async function bodySent(options, overrides?) {
  const { server, complete } = await connect({ text: "Hi" }, options);
  expect(await complete(overrides)).toMatchObject({ kind: "reply" });
  return server.requests[0].body;
}

describe.each(APIS)("a request on %s", (api) => {
  test("carries opaque fields back, from storage and through a new client", async () => {
    const { server, complete } = await connect(withOpaqueFields, { api });
    const next = request(after(await complete()));
    expect(await openai("gpt-5.5", { api }).connect(server.env).complete(next)).toMatchObject({
      kind: "reply",
    });
    expect(server.requests[1]).toMatchObject({ turn: 2, results: ["shipped", "shipped"] });
    const sent = JSON.stringify(server.requests[1].body);
    expect(sent).toContain('"thought_signature":"c2ln"');
    expect(sent).toContain('"reasoning_content":""');
  });

  test("extends the last one byte for byte, even if storage sorts keys", async () => {
    const { server, complete } = await connect(withOpaqueFields, { api });
    const second = after(await complete());
    const third = after(await complete(second), second.messages);
    await complete(JSON.parse(stringify(third)));
    const [a, b, c] = server.requests.map(({ body }) => JSON.stringify(body).slice(0, -"]}".length));
    expect(b.slice(0, a.length)).toBe(a);
    expect(c.slice(0, b.length)).toBe(b);
  });

  test("sends another API's message from its text and calls", async () => {
    const reply = await completeOnce(withOpaqueFields, { api: APIS.find((other) => other !== api) });
    const { server, complete } = await connect({ text: "Done." }, { api });
    await complete(after(reply));
    const { messages, body } = server.requests[0];
    expect(messages[1]).toEqual({ role: "assistant", text: "Checking.", calls: reply.message.calls });
    expect(JSON.stringify(body)).not.toMatch(/vendor_state|thought_signature/);
  });

  test("leaves out calls that were taken off a message", async () => {
    const { complete } = await connect(withOpaqueFields, { api });
    const { message } = await complete();
    const messages = [question, { ...message, calls: [] }, question];
    expect(await complete({ messages })).toMatchObject({ kind: "reply" });
  });

  test("has no tool fields when there are no tools", async () => {
    const body = await bodySent({ api, settings: { parallel_tool_calls: false } }, { tools: [] });
    expect(Object.keys(body).filter((key) => /tool|reasoning/.test(key))).toEqual([]);
  });

  test("has the settings, and no cache key for an unknown server", async () => {
    const settings = { temperature: 0.2, parallel_tool_calls: false };
    const body = await bodySent({ api, settings });
    expect(body).toMatchObject(settings);
    expect(body).not.toHaveProperty("prompt_cache_key");
  });

  test("mends text that was cut inside a character", async () => {
    const body = await bodySent({ api }, { messages: [{ role: "user", text: "Hi 😀".slice(0, -1) }] });
    expect(JSON.stringify(body)).toContain("Hi \uFFFD");
  });

  test("that plainly exceeds contextWindow is not sent", async () => {
    const { server, complete } = await connect({ text: "Hi" }, { api, contextWindow: 4096 });
    const outcome = await complete({ messages: [{ role: "user", text: "word ".repeat(6000) }] });
    expect(outcome).toMatchObject({ kind: "fault", passing: false, mayBeBilled: false });
    expect(server.requests).toEqual([]);
    expect(await complete()).toMatchObject({ kind: "reply" });
  });
});

describe("a Chat Completions request", () => {
  test.each([
    ["gpt-4o", "max_completion_tokens"],
    ["o3-mini", "max_completion_tokens"],
    ["azure/gpt-5.5", "max_completion_tokens"],
    ["openai/gpt-oss-20b", "max_tokens"],
    ["olmo2", "max_tokens"],
  ])("caps %s with %s alone", async (name, field) => {
    const caps = Object.entries(await bodySent({ name })).filter(([key]) => key.startsWith("max_"));
    expect(caps).toEqual([[field, 1000]]);
  });

  test.each([
    ["gpt-5.4-mini", {}, "none"],
    ["gpt-5.10", {}, "none"],
    ["gpt-6-sol", {}, "none"],
    ["openai/gpt-5.5", { reasoning_effort: "low" }, "low"],
    ["openai/gpt-5.5", { reasoning: { effort: "low" } }, undefined],
    ["gpt-5.2", {}, undefined],
    ["gpt-35-turbo", {}, undefined],
  ])("with tools, for %s and %j, has reasoning_effort %s", async (name, settings, effort) => {
    expect((await bodySent({ name, settings })).reasoning_effort).toBe(effort);
  });

  test("carries streamed reasoning back in whole blocks", async () => {
    const block = { type: "reasoning.text", format: "v1", index: 0 };
    const sealed = ["one", "two"].map((data) => ({ type: "reasoning.encrypted", index: 1, data }));
    const events = [
      delta({
        reasoning: "Let",
        channel: "analysis",
        reasoning_details: [{ ...block, text: "Let", signature: "" }],
      }),
      delta({ reasoning: " me", channel: "analysis", reasoning_details: [{ ...block, text: " me" }] }),
      delta({ reasoning: null, reasoning_details: [{ ...block, signature: "c2ln" }, ...sealed] }),
      delta({ content: "Hi", reasoning_details: [], function_call: null }, "stop"),
    ];
    const { server, complete } = await connect({ events });
    await complete(after(await complete()));
    expect(server.requests[1].body.messages[2]).toEqual({
      role: "assistant",
      content: "Hi",
      reasoning: "Let me",
      reasoning_details: [{ ...block, text: "Let me", signature: "c2ln" }, ...sealed],
    });
  });
});

describe("a Responses request", () => {
  test("stores nothing, and carries back reasoning and phase", async () => {
    const { server, complete } = await connect(withOpaqueFields, { api: "responses" });
    await complete(after(await complete()));
    const { store, input } = server.requests[1].body;
    expect(store).toBe(false);
    expect(input.slice(1, 3)).toMatchObject([
      { type: "reasoning", encrypted_content: expect.any(String) },
      { type: "message", phase: "commentary" },
    ]);
  });

  test("asks no encrypted reasoning of a model that has none", async () => {
    expect(await bodySent({ api: "responses", name: "gpt-4.1" })).not.toHaveProperty("include");
  });
});

// These depend on the provider's own address, which no test may call.
describe("the body for a known provider", () => {
  test.each([chat, responses])("has a cache key at OpenAI on $name", (api) => {
    const body = requestBody(api, request(), { model: "gpt-5.5", provider: "openai", settings: {} });
    expect(body.prompt_cache_key).toBe("run-1");
  });

  test("has the older cap and no stream options at Mistral", () => {
    const body = requestBody(chat, request(), { model: "mistral-large", provider: "mistral", settings: {} });
    expect(body.max_tokens).toBe(1000);
    expect(body).not.toHaveProperty("stream_options");
  });

  test("has the newer cap at Azure, whatever the deployment's name", () => {
    const body = requestBody(chat, request(), { model: "production", provider: "azure", settings: {} });
    expect(body.max_completion_tokens).toBe(1000);
  });
});
