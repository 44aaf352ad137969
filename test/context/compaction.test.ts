import { scriptedModel } from "belay-agents/testing";
import { describe, expect, test } from "vitest";
import { calls, clerk, spyTool } from "../support/apps.ts";
import { isSummary, lastPage, ofType, page, ROOMY, reading, served, windowed } from "./setup.ts";

const OVERFLOW = { status: 400, error: { code: "context_length_exceeded", message: "Too long." } };
const next = (request, pages, bytes) =>
  lastPage(request) >= pages ? { text: "Done." } : calls(["page", { n: lastPage(request) + 1, bytes }]);

test("near the window's end, old turns give way to a summary, which is paid for and is no turn", async () => {
  const price = { input: 1, output: 2 };
  const app = await windowed(8000, reading(12, 4000), { price });
  const run = await app.go();
  const trace = await app.trace(run.id);
  expect(run).toMatchObject({ status: "succeeded", usage: { turns: 13, estimated: false } });
  expect(ofType(trace, "model.failed")).toEqual([]);
  expect(app.summarised[0]).toMatch(/^Task: Go\..*Result: page 1 /s);

  const [input, record, ...kept] = app.seen.at(-1).messages;
  expect([input.text, record.text]).toEqual(["Go.", expect.stringContaining("The gist.")]);
  expect(kept.at(-1).text).toMatch(/^page 12 /);
  const replies = ofType(trace, "model.replied");
  expect(replies).toHaveLength(13 + app.summarised.length);
  const cost = replies.reduce(
    (sum, { usage }) => sum + usage.input * price.input + usage.output * price.output,
    0,
  );
  expect(run.usage.usd).toBeCloseTo(cost / 1e6, 9);
});

test("a summary that the budget can't cover is not asked for", async () => {
  const summaryModel = scriptedModel([], { price: { input: 1000, output: 1000 } });
  const app = await windowed(8000, reading(12, 4000), { summaryModel, budget: { usd: 1 } });
  expect(await app.go()).toMatchObject({
    status: "stopped",
    reason: expect.stringContaining("budget.usd"),
    usage: { usd: 0 },
  });
});

test("each summary builds on the last, which stays if no new one comes", async () => {
  const summaries = ["First gist.", "Second gist."];
  const app = await windowed(8000, reading(24, 4000), { summary: () => summaries.shift() ?? "" });
  expect((await app.go()).status).toBe("succeeded");
  expect(app.summarised.length).toBeGreaterThan(2);
  expect(app.summarised[1]).toContain("First gist.");
  expect(app.seen.at(-1).messages[1].text).toMatch(/Second gist\.$/);
});

describe("a window of 4,096 tokens", () => {
  test.for([
    ["short instructions", 100, 600, 4],
    ["instructions that fill most of it", 8000, 300, 10],
  ])("with %s is not compacted at every turn", async ([, length, bytes, most]) => {
    const app = await windowed(4096, reading(40, bytes), { instructions: "x".repeat(length) });
    const run = await app.go();
    expect(run.status).toBe("succeeded");
    expect(app.summarised.length).toBeGreaterThan(0);
    expect(app.summarised.length).toBeLessThanOrEqual(most);
    expect(ofType(await app.trace(run.id), "model.failed")).toEqual([]);
  });

  test("reads a large result in pages that fit", async () => {
    let id;
    const app = await windowed(4096, ({ turn, results }) => {
      if (turn === 1) return calls(["page", { n: 1, bytes: 40_000 }]);
      id ??= /"id":"(\w+)"/.exec(results[0])[1];
      if (results.at(-1).includes("This is the end.")) return "Done.";
      return calls([
        "read_stored",
        { id, offset: Number(/next offset is (\d+)/.exec(results.at(-1))?.[1] ?? 0) },
      ]);
    });
    expect(await app.go()).toMatchObject({ status: "succeeded", usage: { toolCalls: 11 } });
  });

  test("that can't hold the input fails the run at once", async () => {
    const app = await windowed(4096, () => "Done.");
    const run = await app.run("clerk", "word ".repeat(5000));
    expect(run).toMatchObject({
      status: "failed",
      reason: expect.stringMatching(/Nothing is left to compact.*too long/),
    });
    expect(ofType(await app.trace(run.id), "model.requested")).toHaveLength(1);
  });
});

describe.for(["chat", "responses"])("on %s", (api) => {
  test("between compactions each request extends the last, byte for byte", async () => {
    const { model, requests } = await served(
      (request) => (isSummary(request) ? { text: "The gist." } : next(request, 14, 4000)),
      { api, contextWindow: 8000 },
    );
    expect((await (await clerk({ model, tools: [page()], budget: ROOMY })).go()).status).toBe("succeeded");
    // The cap falls as the window fills, and is no part of the prompt.
    const prompts = requests.map(({ body: { max_output_tokens, max_completion_tokens, ...rest } }) =>
      JSON.stringify(rest).slice(0, -2),
    );
    const breaks = prompts
      .slice(1)
      .flatMap((prompt, index) => (prompt.startsWith(prompts[index]) ? [] : [index + 1]));
    const summaries = requests.flatMap((request, index) => (isSummary(request) ? [index, index + 1] : []));
    expect(summaries.length).toBeGreaterThan(2);
    expect(breaks).toEqual(summaries);
  });

  test("an overflow error compacts with the summary model, and teaches the run the window", async () => {
    const main = await served(
      (request) => (Number(request.headers["content-length"]) > 30_000 ? OVERFLOW : next(request, 20, 4000)),
      { api },
    );
    const cheap = await served(() => ({ text: "The gist." }), { api, name: "gpt-5-nano" });
    const app = await clerk({ model: main.model, summaryModel: cheap.model, tools: [page()], budget: ROOMY });
    const run = await app.go();
    expect(run).toMatchObject({ status: "succeeded", usage: { turns: 21, estimated: false } });
    expect(main.requests.filter(isSummary)).toEqual([]);
    expect(cheap.requests.length).toBeGreaterThan(ofType(await app.trace(run.id), "model.failed").length);
  });
});

test("a passing fault after an overflow does not compact again", async () => {
  const faults = [OVERFLOW, { status: 503 }];
  const { model, requests } = await served((request) => {
    if (isSummary(request)) return { text: "The gist." };
    return (lastPage(request) === 3 && faults.shift()) || next(request, 3, 4000);
  });
  expect((await (await clerk({ model, tools: [page()] })).go()).status).toBe("succeeded");
  expect(requests.filter(isSummary)).toHaveLength(1);
});

test("a server that calls everything too long gets three tries", async () => {
  const { model, requests } = await served((request) =>
    request.body.messages.length > 6 || requests.length > 3 ? OVERFLOW : next(request, 9, 4000),
  );
  const run = await (await clerk({ model, tools: [page()] })).go();
  expect(run).toMatchObject({
    status: "failed",
    reason: expect.stringContaining("Nothing is left to compact"),
  });
  expect(requests.filter((request) => !isSummary(request))).toHaveLength(3 + 3);
});

test.for([
  ["is down", { status: 503, headers: { "retry-after": "600" } }],
  ["has no credit", { status: 402 }],
  ["overflows", OVERFLOW],
  ["refuses", { refusal: "No." }],
  ["says nothing", { text: " " }],
])("if the summary model %s, the agent's own model writes the summary", async ([, reply]) => {
  const cheap = await served(() => reply);
  const app = await windowed(8000, reading(8, 4000), { summaryModel: cheap.model });
  expect(await app.go()).toMatchObject({ status: "succeeded", usage: { turns: 9 } });
  expect(cheap.requests).toHaveLength(1);
  expect(app.seen.at(-1).messages[1].text).toContain("The gist.");
});

test("the untrusted and private marks outlast a compaction", async () => {
  const tools = [
    spyTool("inbox", { effect: "read", untrusted: true, private: false }),
    spyTool("accounts", { effect: "read" }),
    page({ private: false }),
    spyTool("post", { outbound: true }),
  ];
  const script = (first) => (turn) =>
    turn.turn === 1 ? calls(...first) : turn.turn === 14 ? calls("post") : reading(13, 4000)(turn);
  const marked = await windowed(8000, script(["inbox", "accounts"]), { tools, mode: "auto" });
  expect((await marked.go()).waiting.for).toBe("approval");
  expect(marked.seen.at(-1).results.join()).not.toMatch(/inbox ok|accounts ok/);
  const unmarked = await windowed(8000, script(["accounts"]), { tools, mode: "auto" });
  expect((await unmarked.go()).status).toBe("succeeded");
});
