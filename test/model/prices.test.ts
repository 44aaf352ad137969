import { expect, test } from "vitest";
import { openai } from "../../src/model/openai.ts";

const JULY = Date.UTC(2026, 6, 1);

// Connecting makes no request.
function cost(name, usage, options = {}, at = JULY) {
  const client = openai(name, options).connect({ OPENAI_API_KEY: "unused" });
  return client.cost({ input: 0, cachedInput: 0, cacheWrite: 0, output: 0, ...usage }, at);
}

test("a given price outranks the table", () => {
  const usage = { input: 3e6, cachedInput: 1e6, output: 1e6 };
  expect(cost("gpt-5.5", usage, { price: { input: 2, cachedInput: 0.5, output: 8 } })).toBe(12.5);
  expect(cost("gpt-5.5", usage, { price: { input: 2, output: 8 } })).toBe(14);
  expect(cost("gpt-5.5", usage, { price: { input: 0, output: 0 } })).toBe(0);
});

test("the table prices cache reads and writes", () => {
  const usage = { input: 100_000, cachedInput: 50_000, cacheWrite: 10_000, output: 1000 };
  expect(cost("gpt-5.6", usage)).toBeCloseTo(0.2 + 0.025 + 0.0625 + 0.03, 9);
});

test("a cache write costs as input where it has no price of its own", () => {
  expect(cost("gpt-4o", { input: 1e6, cacheWrite: 1e6 })).toBeCloseTo(2.5, 9);
});

test("a long prompt is in a dearer tier", () => {
  expect(cost("gpt-5.5", { input: 200_000 })).toBeCloseTo(1, 9);
  expect(cost("gpt-5.5", { input: 400_000 })).toBeCloseTo(4, 9);
});

test("a price is that of the given time", () => {
  expect(cost("gpt-5.6", { input: 100_000 })).toBeCloseTo(0.5, 9);
  expect(cost("gpt-5.6", { input: 100_000 }, {}, Date.UTC(2026, 8, 1))).toBeCloseTo(0.4, 9);
});

test("the provider's URL decides first, and then the name", () => {
  const usage = { input: 1000 };
  const proxy = { baseURL: "http://localhost:4000/v1" };
  expect(cost("openai/gpt-oss-120b", usage, { baseURL: "https://api.groq.com/openai/v1" })).toBeGreaterThan(
    0,
  );
  expect(cost("openai/gpt-oss-120b", usage, proxy)).toBeNull();
  expect(cost("gpt-5.5", usage, proxy)).toBe(cost("gpt-5.5", usage));
});

test.each(["no-such-model", "moderation"])("%s has an unknown price, not a zero one", (name) => {
  expect(cost(name, { input: 1000, output: 1000 })).toBeNull();
  expect(cost(name, {})).toBeNull();
});

test.each([{}, { price: { input: 5, cachedInput: 0.5, output: 30 } }])(
  "odd usage is priced, with %j",
  (options) => {
    expect(cost("gpt-5.5", { input: 1000, cachedInput: 5000 }, options)).toBeCloseTo(0.0005, 9);
    expect(cost("gpt-5.5", { input: 1000, cachedInput: NaN, output: -5 }, options)).toBeCloseTo(0.005, 9);
    expect(cost("gpt-5.5", { input: NaN }, options)).toBeNull();
  },
);
