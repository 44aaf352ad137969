import { defineApp, workflow } from "belay-agents";
import { start } from "belay-agents/node";
import * as fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { eventually, spyTool } from "../support/apps.ts";
import { scratchFolder } from "../support/process.ts";

/** An app whose data outlasts each deploy of the workflow "job". */
function deployments(tools = []) {
  const folder = scratchFolder();
  const env = { BELAY_DATA_DIR: folder.path, BELAY_API_TOKEN: "t".repeat(32), BELAY_SECRET: "s".repeat(32) };
  const notices = [];
  let app;
  onTestFinished(async () => {
    await app?.close();
    folder.remove();
  });
  async function api(path, body = undefined) {
    const init = {
      headers: { authorization: `Bearer ${env.BELAY_API_TOKEN}` },
      ...(body && { method: "POST", body: JSON.stringify(body) }),
    };
    return (await app.fetch(new Request(`http://localhost/v1${path}`, init))).json();
  }
  const when = (id, check) =>
    vi.waitUntil(async () => [await api(`/runs/${id}`)].find(check), { timeout: 30_000, interval: 5 });
  return {
    api,
    when,
    notices,
    async deploy(run) {
      await app?.close();
      const config = defineApp({
        workflows: [workflow({ name: "job", tools, run })],
        notify: (notice) => void notices.push(notice),
      });
      app = await start(config, { env, listening: "http://localhost" });
    },
    begin: async (input = {}) =>
      when((await api("/runs", { agent: "job", input })).id, ({ waiting }) => waiting?.for === "approval"),
    async approve(runId) {
      const { id, digest } = (await api("/approvals")).items.find((each) => each.runId === runId);
      await api(`/approvals/${id}/decision`, { decision: "approve", digest });
      return when(runId, ({ endedAt, waiting }) => endedAt || waiting?.for === "code");
    },
  };
}

describe("code that changes under a waiting workflow", () => {
  const tools = () => [spyTool("book", { approval: false }), spyTool("pay")];
  const original =
    ([book, pay]) =>
    async (_, step) => {
      const price = await step.run("price", () => 80);
      const tax = await step.run("tax", () => 8);
      await step.tool(book, { price });
      await step.tool(pay, { usd: price + tax });
      return price;
    };

  test.each([
    [
      "a step is renamed",
      'took step.run "price", and the code now takes step.run "cost" there',
      (step) => step.run("cost", () => 1),
    ],
    [
      "two steps change places",
      '"price", and the code now takes step.run "tax"',
      (step) => step.run("tax", () => 1),
    ],
    ["a step becomes another kind", 'takes step.sleep "price"', (step) => step.sleep("price", "1ms")],
    [
      "a write gets other arguments",
      'step.tool "book", and the code now takes it with other arguments',
      async (step, [book]) =>
        step.tool(book, { price: (await step.run("price", () => 1)) + (await step.run("tax", () => 1)) }),
    ],
    [
      "the rest is removed",
      '"tax", and the code now does not get there',
      (step) => step.run("price", () => 1),
    ],
  ])("is reported, and nothing more is done, when %s", async (_, said, changed) => {
    const kit = tools();
    const app = deployments(kit);
    await app.deploy(original(kit));
    const { id } = await app.begin();
    await app.deploy((_input, step) => changed(step, kit));
    expect((await app.approve(id)).report.needsYou).toEqual([
      { kind: "code", message: expect.stringContaining(said) },
    ]);
    await eventually(() =>
      expect(app.notices).toContainEqual(
        expect.objectContaining({ kind: "alert", text: expect.stringContaining(id) }),
      ),
    );
    expect(kit.map(({ spy }) => spy.mock.calls.length)).toEqual([1, 0]);

    await app.api(`/runs/${id}/cancel`, {});
    expect((await app.when(id, ({ endedAt }) => endedAt)).status).toBe("cancelled");
    expect(kit[1].spy).not.toHaveBeenCalled();
  });

  test("goes on after a rollback", async () => {
    const kit = tools();
    const app = deployments(kit);
    await app.deploy(original(kit));
    const { id } = await app.begin();
    await app.deploy(() => "gone");
    await app.approve(id);
    await app.deploy(original(kit));
    expect((await app.when(id, ({ endedAt }) => endedAt)).output).toBe(80);
    expect(kit.map((tool) => tool.inputs())).toEqual([[{ price: 80 }], [{ usd: 88 }]]);
  });

  test("goes on where only what lies ahead has changed, and keeps the results that it has", async () => {
    const kit = tools();
    const app = deployments(kit);
    await app.deploy(original(kit));
    const { id } = await app.begin();
    await app.deploy(async (input, step) => [
      await original(kit)(input, step),
      await step.run("new", () => "too"),
    ]);
    expect((await app.approve(id)).output).toEqual([80, "too"]);
    expect(kit.map(({ spy }) => spy.mock.calls.length)).toEqual([1, 1]);
  });
});

test("any mix of races, fan-outs and failures sees the same results, in the same order, when it is replayed", async () => {
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const write = spyTool("write", { approval: false, run: ({ ms }) => pause(ms).then(Math.random) });
  const gate = spyTool("gate");
  const { plan } = fc.letrec((tie) => ({
    plan: fc.oneof(
      { maxDepth: 3 },
      fc.record({ is: fc.constantFrom("run", "write", "sleep", "throw"), ms: fc.nat(6), hops: fc.nat(20) }),
      fc.record({
        is: fc.constantFrom("all", "race", "each", "series"),
        of: fc.array(tie("plan"), { minLength: 1, maxLength: 3 }),
      }),
    ),
  }));

  let seen;
  async function follow({ is, of, ms, hops }, step, path) {
    const parts = () => of.map((each, index) => follow(each, step, `${path}.${index}`));
    if (is === "all") await Promise.allSettled(parts());
    else if (is === "race") await Promise.race(parts()).catch(() => {});
    else if (is === "series")
      for (const [index, each] of of.entries()) await follow(each, step, `${path}.${index}`);
    else if (is === "each")
      await step.each(path, [...of.keys()], { concurrency: 2 }, (index, own) =>
        follow(of[index], own, `${path}.${index}`),
      );
    else if (is === "sleep") await step.sleep(path, `${ms + 1}ms`);
    else if (is === "throw") throw new Error(path);
    else {
      // What came before is in the arguments, so any other order is other code.
      const value = await (is === "run"
        ? step.run(path, () => pause(ms).then(Math.random))
        : step.tool(write, { path, ms, after: seen.length }));
      for (let hop = 0; hop < hops; hop++) await undefined;
      seen.push([path, value]);
    }
  }
  async function run(given, step) {
    seen = [];
    await follow(given, step, "0").catch(() => {});
    await step.tool(gate, { seen });
  }

  const app = deployments([write, gate]);
  await app.deploy(run);
  await fc.assert(
    fc.asyncProperty(fc.array(plan, { minLength: 2, maxLength: 3 }), async (of) => {
      write.spy.mockClear();
      const { id } = await app.begin({ is: "all", of });
      await app.deploy(run);
      expect((await app.approve(id)).status).toBe("succeeded");
      const paths = write.inputs().map(({ path }) => path);
      expect(paths).toEqual([...new Set(paths)]);
    }),
    { seed: 6, numRuns: Number(process.env.RUNS ?? 30) },
  );
});
