import { setTimeout as sleep } from "node:timers/promises";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { calls, clerk, eventually, never, spyTool } from "../support/apps.ts";

const price = { input: 5, output: 30 };
const look = (options = {}) => spyTool("look", { effect: "read", run: ({ n }) => `page ${n}`, ...options });
const forever = ({ turn }) => calls(["look", { n: turn }]);
const requests = async (app, id) => (await app.trace(id)).filter((entry) => entry.type === "model.requested");

describe("a run", () => {
  test("stops at 30 turns by default", async () => {
    const app = await clerk({ tools: [look()], script: forever });
    const run = await app.go();
    expect(run).toMatchObject({
      status: "stopped",
      reason: expect.stringContaining("budget.turns"),
      usage: { turns: 30 },
    });
    expect(run.report.needsYou).toMatchObject([{ kind: "stopped" }]);
    expect(app.seen).toHaveLength(30);
  });

  test("never starts more tool calls than its budget, nor asks a person about one that it can't afford", async () => {
    const tool = look();
    const script = ({ turn }) =>
      calls(["look", { n: turn }], ["look", { n: -turn }], ...(turn === 3 ? ["send"] : []));
    const app = await clerk({ tools: [tool, spyTool("send")], budget: { toolCalls: 5 }, script });
    expect(await app.go()).toMatchObject({
      status: "stopped",
      reason: expect.stringContaining("budget.toolCalls"),
    });
    expect(tool.spy).toHaveBeenCalledTimes(5);
    expect(app.outbox.filter(({ kind }) => kind === "approval")).toEqual([]);
  });

  test("may answer with its last turn and after its last tool call", async () => {
    const app = await clerk({
      tools: [look()],
      budget: { turns: 2, toolCalls: 1 },
      script: [calls("look"), "Done."],
    });
    expect((await app.go()).status).toBe("succeeded");
  });

  test("stops when its working time is used, and waiting is free", async () => {
    const tools = [look({ run: never }), spyTool("send")];
    const app = await clerk({
      tools,
      budget: { time: "1s" },
      script: [calls("send"), calls("look"), "Done."],
    });
    await app.go();
    await app.advance("2d");
    const run = await app.answer("approve");
    expect(run).toMatchObject({
      status: "stopped",
      reason: expect.stringContaining("budget.time"),
      report: { done: [{ tool: "send" }] },
    });
    expect(tools[0].spy).toHaveBeenCalled();
  });

  test("is charged what was reported, not what was reserved", async () => {
    const app = await clerk({ price, script: [{ text: "Done.", usage: { input: 100, output: 50 } }] });
    const run = await app.go();
    expect(run.usage).toMatchObject({ usd: 0.002, estimated: false, inputTokens: 100, outputTokens: 50 });
    expect(await requests(app, run.id)).toMatchObject([
      { outputTokens: 8192, usd: expect.toSatisfy((usd) => usd > 0.245) },
    ]);
  });

  test("makes no call whose input alone could overrun it", async () => {
    const app = await clerk({ price, budget: { usd: 0.1 } });
    const run = await app.run("clerk", "x".repeat(40_000));
    expect(run).toMatchObject({
      status: "stopped",
      reason: expect.stringContaining("budget.usd"),
      usage: { usd: 0 },
    });
    expect(app.seen).toEqual([]);
  });

  test("stays within every limit in money, though the model uses all that it is allowed", async () => {
    const limits = fc.record({
      usd: fc.integer({ min: 1, max: 400 }),
      step: fc.integer({ min: 10, max: 200 }),
      bytes: fc.nat(9000),
    });
    await fc.assert(
      fc.asyncProperty(limits, async ({ usd, step, bytes }) => {
        const bills = [];
        // Every byte is a token, and every reply is as long as its cap.
        const greedy = {
          cost: ({ input, output }) => (input * price.input + output * price.output) / 1e6,
          async complete({ messages, maxOutputTokens: output, tools, instructions }) {
            const input = messages.reduce(
              (sum, { text }) => sum + Buffer.byteLength(text),
              JSON.stringify(tools).length + instructions.length,
            );
            const usage = { input, output, cachedInput: 0, cacheWrite: 0 };
            bills.push(greedy.cost(usage));
            const call = { id: "c", name: "look", arguments: `{"n":${bills.length}}` };
            return {
              kind: "reply",
              finish: "complete",
              usage,
              message: { role: "assistant", text: "", calls: [call] },
            };
          },
        };
        const app = await clerk({
          model: { name: "scripted", connect: () => greedy },
          tools: [look({ run: () => "é".repeat(bytes) })],
          budget: { usd: usd / 1000, perStep: { usd: step / 1000 } },
        });
        const run = await app.go();
        const total = bills.reduce((sum, each) => sum + each, 0);
        expect(run.status).toBe("stopped");
        expect(total).toBeLessThanOrEqual(usd / 1000 + 1e-12);
        expect(Math.max(0, ...bills)).toBeLessThanOrEqual(step / 1000 + 1e-12);
        expect(run.usage.usd).toBeCloseTo(total, 8);
      }),
      { seed: 7, numRuns: 25 },
    );
  });

  test("lowers the output cap, so that one lost call can't take all that is left", async () => {
    const app = await clerk({ price, budget: { usd: 0.2 } });
    const [request] = await requests(app, (await app.go()).id);
    expect(request.usd).toBeGreaterThan(0.09);
    expect(request.usd).toBeLessThan(0.11);
  });
});

describe("a step", () => {
  test("bounds a tool call by its time", async () => {
    const app = await clerk({
      tools: [spyTool("send", { approval: false, run: never })],
      budget: { perStep: { time: "500ms" } },
      script: [calls("send")],
    });
    expect((await app.go()).report.uncertain).toMatchObject([{ cause: "timed out after 0.5s" }]);
  });

  test("that is cut off three times in a row stops the run, and none of its calls run", async () => {
    const send = spyTool("send", { approval: false });
    const app = await clerk({
      tools: [send],
      budget: { perStep: { outputTokens: 20 } },
      script: [calls(["send", { text: "x".repeat(200) }])],
    });
    expect(await app.go()).toMatchObject({
      status: "stopped",
      output: null,
      reason: expect.stringContaining("cut off"),
    });
    expect(app.seen.at(-1).messages.at(-1).text).toContain("cut off");
    expect(send.spy).not.toHaveBeenCalled();
  });
});

describe("a day's budget", () => {
  // Each run costs $0.03, and reserves a little more.
  const options = { price, script: [{ text: "Done.", usage: { input: 0, output: 1000 } }] };
  const perStep = { outputTokens: 1000 };
  async function earlyInTheDay(app) {
    await app.advance(`${86_400_000 - (Date.now() % 86_400_000)}ms`);
    return app;
  }

  /** Like `settled`, and also through the short waits for other runs' reservations. */
  async function rested(app, id) {
    for (;;) {
      const run = await app.settled(id);
      if (run.waiting?.for !== "retry") return run;
      await app.advance("20s");
    }
  }
  const several = (app, length) =>
    Promise.all(Array.from({ length }, async () => rested(app, await app.start())));

  test("is shared by parallel runs; the rest wait for tomorrow, with one alert", async () => {
    const slow = async () => {
      await sleep(20);
      return options.script[0];
    };
    const app = await earlyInTheDay(
      await clerk({ price, script: slow, budget: { perStep, perDay: { usd: 0.1 } } }),
    );
    const runs = await several(app, 6);
    const waiting = runs.filter((run) => run.status === "waiting");
    expect(app.seen).toHaveLength(3);
    expect(waiting).toHaveLength(3);
    expect(waiting[0].report.needsYou).toMatchObject([{ kind: "budget" }]);
    await app.advance("2h");
    await Promise.all(waiting.map((run) => app.settled(run.id)));
    await eventually(() =>
      expect(app.outbox).toMatchObject([{ kind: "alert", text: expect.stringContaining("$0.1 a day") }]),
    );

    await app.advance("22h");
    for (const { id } of waiting) expect((await rested(app, id)).status).toBe("succeeded");
  });

  test("makes runs take turns, and not wait a day, when only reservations fill it", async () => {
    const script = async () => {
      await sleep(30);
      return { text: "Done.", usage: { input: 10, output: 10 } };
    };
    const app = await earlyInTheDay(
      await clerk({ price, script, budget: { perStep, perDay: { usd: 0.05 } } }),
    );
    const runs = await several(app, 3);
    expect(runs.map((run) => run.status)).toEqual(Array(3).fill("succeeded"));
    expect(app.outbox).toEqual([]);
  });

  test("can be keyed by context", async () => {
    const budget = { perStep, perDay: { usd: 0.05, key: ({ customer }) => customer } };
    const app = await earlyInTheDay(
      await clerk({ ...options, budget, context: z.object({ customer: z.string() }) }),
    );
    const statuses = [];
    for (const customer of ["a", "a", "b"]) statuses.push((await app.go({ customer })).status);
    expect(statuses).toEqual(["succeeded", "waiting", "succeeded"]);
  });

  test("stops a run that no day could afford", async () => {
    const app = await clerk({ ...options, budget: { perDay: { usd: 0.001 } } });
    expect(await app.go()).toMatchObject({
      status: "stopped",
      reason: expect.stringContaining("budget.perDay.usd"),
    });
  });
});

describe("a model that goes in circles", () => {
  const warnings = (turn) =>
    turn.messages.filter((message) => message.text.includes("You are repeating")).length;

  test("with one call for ever is warned after three and stopped after five, by default", async () => {
    const app = await clerk({ tools: [look()], script: () => calls(["look", { n: 1 }]) });
    expect(await app.go()).toMatchObject({
      status: "stopped",
      reason: expect.stringMatching(/circles.*look/),
      usage: { turns: 5 },
    });
    expect(app.seen.map(warnings)).toEqual([0, 0, 0, 1, 2]);
  });

  test.for([
    ["between two calls", ({ turn }) => calls(["look", { n: turn % 2 }])],
    [
      "with its keys in a new order",
      ({ turn }) => calls(["look", turn % 2 ? { n: 1, m: 2 } : { m: 2, n: 1 }]),
    ],
    ["with a write that gets a new reference each time", () => calls("send")],
    ["with a tool that does not exist", () => calls("nope")],
  ])("%s is stopped too", async ([, script]) => {
    const app = await clerk({
      tools: [look(), spyTool("send", { approval: false, run: () => crypto.randomUUID() })],
      script,
    });
    const run = await app.go();
    expect(run.reason).toContain("circles");
    expect(run.usage.turns).toBeLessThanOrEqual(6);
  });

  test("is not one that polls something that changes", async () => {
    let percent = 0;
    const script = ({ results }) => (results.at(-1) === "100" ? "Done." : calls("look"));
    const app = await clerk({ tools: [look({ run: () => (percent += 10) })], script });
    expect((await app.go()).status).toBe("succeeded");
  });
});
