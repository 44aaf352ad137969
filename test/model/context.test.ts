import { capability, openai, SetupError } from "belay-agents";
import { describe, expect, test } from "vitest";
import { clerk } from "../support/apps.ts";
import { APIS, completeOnce, connect, standIn } from "./setup.ts";

test("the window is the option, else the table's, else unknown", () => {
  const windowOf = (name, options = {}) =>
    openai(name, options).connect({ OPENAI_API_KEY: "unused" }).contextWindow;
  expect([
    windowOf("gpt-4o", { contextWindow: 4096 }),
    windowOf("gpt-4o"),
    windowOf("home-grown-7b"),
  ]).toEqual([4096, 128_000, undefined]);
});

test("a capability's forbidden model setting fails at start-up", () => {
  const define = () => capability({ name: "terse", modelSettings: { max_tokens: 5 } });
  expect(define).toThrow(SetupError);
  expect(define).toThrow(/modelSettings\.max_tokens.*budget/);
});

describe.each(APIS)("on %s", (api) => {
  test.each([
    [400, { code: "context_length_exceeded" }, true],
    [400, "prompt is too long: 213462 tokens > 200000 maximum", true],
    [400, "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)", true],
    [400, "This model's maximum prompt length is 131072 but the request contains 537812 tokens", true],
    [413, "Payload Too Large", true],
    [undefined, { code: "context_length_exceeded" }, true],
    [429, { code: "rate_limit_exceeded", message: "Your input tokens a minute exceed the limit" }, undefined],
    [400, "Unknown field", undefined],
  ])("a %s with %j has overflow %s", async (status, error, overflow) => {
    const fault = await completeOnce({ status, error }, { api });
    expect([fault.kind, fault.overflow]).toEqual(["fault", overflow]);
  });

  test("a capability's settings are sent, over the model's own", async () => {
    const server = await standIn({ text: "Hi" });
    const settings = { temperature: 1, top_p: 0.5 };
    const app = await clerk({
      model: openai("gpt-4o", { api, baseURL: server.url, apiKey: server.apiKey, settings }),
      use: [capability({ name: "calm", modelSettings: { temperature: 0 } })],
    });
    await app.go();
    expect(server.requests[0].body).toMatchObject({ temperature: 0, top_p: 0.5 });
  });

  test("a request with a forbidden setting is not sent", async () => {
    const { server, complete } = await connect({ text: "Hi" }, { api });
    expect(await complete({ settings: { n: 3 } })).toMatchObject({ passing: false, mayBeBilled: false });
    expect(server.requests).toEqual([]);
  });
});
