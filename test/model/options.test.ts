import { afterEach, describe, expect, test, vi } from "vitest";
import { SetupError } from "../../src/definitions/setup-error.ts";
import { resolveEndpoint } from "../../src/model/endpoint.ts";
import { openai } from "../../src/model/openai.ts";
import { request, standIn } from "./setup.ts";

afterEach(() => vi.unstubAllEnvs());

function expectSetupError(action, message) {
  expect(action).toThrow(SetupError);
  expect(action).toThrow(message);
}

test.each([
  [{ baseUrl: "http://localhost" }, /Unknown: baseUrl.*baseURL/],
  [{ api: "completions" }, /api: Write "responses" or "chat"/],
  [{ price: { input: 1 } }, /price.output: Write USD/],
  [{ price: { input: -1, output: 1 } }, /price.input: Write USD/],
  [{ price: { input: 1, output: 1, cached: 1 } }, /price: Unknown: cached.*cachedInput/],
  [{ contextWindow: 0 }, /contextWindow: Write a whole number/],
  [{ stallTimeout: 30 }, /stallTimeout: .*a number and a unit/],
  [{ stallTimeout: "30d" }, /stallTimeout: Write "1h" or less/],
  [{ settings: { max_tokens: 9 } }, /settings.max_tokens: .*budget.perStep.outputTokens/],
  [{ settings: { n: 2 } }, /settings.n: Remove it/],
  [{ settings: { stream: false } }, /settings.stream: Remove it/],
  [{ settings: { previous_response_id: "r" } }, /settings.previous_response_id: Remove it/],
  [{ settings: { service_tier: "priority" } }, /changes the price/],
  [{ settings: { seed: () => 1 } }, /settings.seed/],
  [null, /options: Write an object/],
])("options %j are refused with a fix", (options, message) => {
  expectSetupError(() => openai("gpt-5.5", options), message);
});

test.each(["", undefined])("the name %j is refused", (name) => {
  expectSetupError(() => openai(name), /needs a model's name/);
});

describe("connecting", () => {
  test.each([
    [{}, {}, /Set OPENAI_API_KEY/],
    [{}, { OPENAI_API_KEY: " ", OPENAI_BASE_URL: "" }, /Set OPENAI_API_KEY/],
    [{ apiKey: undefined }, { OPENAI_API_KEY: "key" }, /apiKey is undefined/],
    [{ apiKey: "two\nlines" }, {}, /line break/],
    [{ baseURL: "localhost:11434" }, {}, /baseURL must be an http/],
    [{}, { OPENAI_BASE_URL: "http://me:secret@localhost" }, /OPENAI_BASE_URL must be/],
  ])("with %o and %j fails", (options, env, message) => {
    vi.stubEnv("OPENAI_API_KEY", "ambient");
    expectSetupError(() => openai("gpt-5.5", options).connect(env), message);
  });

  async function requestSeen(options, env) {
    const server = await standIn({ text: "Hi" }, { keyless: true });
    await openai("llama3", options(server.url)).connect(env(server.url)).complete(request());
    return server.requests[0];
  }

  test("keeps OPENAI_API_KEY from a baseURL written in code", async () => {
    const seen = await requestSeen(
      (url) => ({ baseURL: url }),
      (url) => ({ OPENAI_API_KEY: "key", OPENAI_BASE_URL: `${url}/other` }),
    );
    expect(seen.api).toBe("chat");
    expect(seen.headers).not.toHaveProperty("authorization");
  });

  test("sends OPENAI_API_KEY to a baseURL that is OPENAI_BASE_URL", async () => {
    const seen = await requestSeen(
      (url) => ({ baseURL: `${url}/` }),
      (url) => ({ OPENAI_API_KEY: "key\n", OPENAI_BASE_URL: url }),
    );
    expect(seen.headers.authorization).toBe("Bearer key");
  });

  test("takes nothing from process.env", async () => {
    for (const name of ["API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"])
      vi.stubEnv(`OPENAI_${name}`, "ambient");
    vi.stubEnv("OPENAI_CUSTOM_HEADERS", "x-custom: ambient");
    const seen = await requestSeen(
      () => ({}),
      (url) => ({ OPENAI_BASE_URL: url }),
    );
    expect(JSON.stringify(seen.headers)).not.toContain("ambient");
  });

  // Resolved only: no test may call these addresses.
  test.each([
    [undefined, "openai", "key"],
    ["https://eu.api.openai.com/v1", "openai", "key"],
    ["http://api.openai.com/v1", "other", undefined],
    ["https://api.openai.com.example/v1", "other", undefined],
    ["https://shop.openai.azure.com/openai/v1", "azure", undefined],
    ["https://api.mistral.ai/v1", "mistral", undefined],
  ])("takes %s for %s, with key %s", (baseURL, provider, apiKey) => {
    expect(resolveEndpoint("m", { baseURL }, { OPENAI_API_KEY: "key" })).toMatchObject({ provider, apiKey });
  });
});
