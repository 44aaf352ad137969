import { cron, ToolError } from "belay-agents";
import { describe, expect, test } from "vitest";
import { eventually, spyTool } from "../support/apps.ts";
import { job, range, statuses } from "./setup.ts";

const sent = (tool) =>
  tool
    .inputs()
    .map(({ n }) => n)
    .toSorted((a, b) => a - b);

/** A job that calls `send` for each of its input's numbers. */
const sending = (send, how = {}, options = {}) =>
  job({
    tools: [send],
    run: ({ list = range(3) }, step) =>
      step.each("send all", list, { key: (n) => n, ...how }, (n, step) => step.tool(send, { n })),
    ...options,
  });

test("400 items each have the default limits to themselves, and no more than the bound work at once", async () => {
  let [now, most] = [0, 0];
  const look = spyTool("look", {
    effect: "read",
    async run({ n }) {
      most = Math.max(most, ++now);
      await new Promise((resolve) => setTimeout(resolve, 1));
      now--;
      return n * 2;
    },
  });
  const app = await job({
    tools: [look],
    async run(_, step) {
      const results = await step.each("all", range(400), { concurrency: 5 }, async (n, step) => {
        while (n === 7) await step.tool(look, { n });
        return step.tool(look, { n });
      });
      return [results[6], results[399]];
    },
  });
  const run = await app.go();
  expect(run.output).toEqual([
    { item: 7, key: "7", status: "failed", reason: "look: It used all 100 of budget.toolCalls." },
    { item: 400, key: "400", status: "done", value: 800 },
  ]);
  expect(run).toMatchObject({ status: "succeeded", usage: { toolCalls: 499 } });
  expect(run.report.items).toEqual([
    { step: "all", total: 400, done: 399, failed: 1, skipped: 0, declined: 0, unknown: 0, unfinished: 0 },
  ]);
  expect(run.report.needsYou).toMatchObject([{ kind: "failed", message: expect.stringContaining('"7"') }]);
  expect(most).toBe(5);
  await eventually(() =>
    expect(app.outbox).toMatchObject([
      { kind: "alert", text: expect.stringContaining("1 of its items failed") },
    ]),
  );
});

test("with a bound of one, each item is over before the next begins", async () => {
  const order = [];
  const app = await job({
    run: (_, step) =>
      step.each("all", range(3), { concurrency: 1 }, async (n, step) => {
        for (const name of ["a", "b"]) await step.run(name, () => order.push(name + n));
      }),
  });
  await app.go();
  expect(order).toEqual(["a1", "b1", "a2", "b2", "a3", "b3"]);
});

test("a fan-out can be empty, or within an item", async () => {
  const app = await job({
    async run(_, step) {
      const outer = await step.each("rows", [0, 2, 3], { concurrency: 2 }, async (size, step) => {
        const inner = await step.each("cells", range(size), { concurrency: 1 }, (n, step) =>
          step.run("square", () => n * n),
        );
        return inner.map(({ value }) => value);
      });
      return outer.map(({ value }) => value);
    },
  });
  const run = await app.go();
  expect(run.output).toEqual([[], [1, 4], [1, 4, 9]]);
  expect(run.report.items).toMatchObject([
    { step: "rows", done: 3 },
    { step: "cells", done: 5 },
  ]);
});

test("an item that uses the outer step is told so", async () => {
  const app = await job({ run: (_, step) => step.each("all", [1], {}, () => step.run("x", () => 1)) });
  expect((await app.go()).output).toMatchObject([
    { status: "failed", reason: expect.stringContaining("item's own `step`") },
  ]);
});

describe("an item's key", () => {
  test("keeps the next run from doing it again, but not from trying what did not happen", async () => {
    let isDown = true;
    const send = spyTool("send", {
      approval: false,
      run: ({ n }) => (n === 2 && isDown ? Promise.reject(new ToolError("Down.")) : "ok"),
    });
    const app = await sending(send);
    const first = await app.go();
    expect(statuses(first.output)).toEqual(["done", "failed", "done"]);
    isDown = false;
    const { output } = await app.go({ list: range(4) });
    expect(statuses(output)).toEqual(["skipped", "done", "skipped", "done"]);
    expect(output[0].reason).toBe(`${first.id} has done it.`);
    expect(sent(send)).toEqual([1, 2, 2, 3, 4]);
  });

  test("is kept for an item that failed after a write", async () => {
    const send = spyTool("send", { approval: false });
    const app = await job({
      tools: [send],
      run: (_, step) =>
        step.each("all", [1], { key: (n) => n }, async (n, step) => {
          await step.tool(send, { n });
          throw new Error("a bug");
        }),
    });
    await app.go();
    expect((await app.go()).output).toMatchObject([
      { status: "skipped", reason: expect.stringContaining("did not finish") },
    ]);
    expect(sent(send)).toEqual([1]);
  });

  test("holds between runs that go side by side", async () => {
    const send = spyTool("send", { approval: false });
    const app = await sending(send);
    await Promise.all(range(5).map(() => app.go({ list: range(40) })));
    expect(sent(send)).toEqual(range(40));
  });

  test("is free again after a cancel, or once it is forgotten", async () => {
    const send = spyTool("send");
    const app = await sending(send, { remember: "7d" });
    const { id } = await app.go();
    expect(statuses((await app.go()).output)).toEqual(["skipped", "skipped", "skipped"]);
    await app.api(`/v1/runs/${id}/cancel`, {});
    expect((await app.ended(id)).report.items).toMatchObject([{ unfinished: 3 }]);
    for (const _ of range(2)) {
      await app.go();
      await app.answer("approve");
      await app.advance("8d");
    }
    expect(sent(send)).toEqual([1, 1, 2, 2, 3, 3]);
  });

  test("holds within a run, for an item that is done, unknown or at work, and not for one that failed", async () => {
    const errors = { 2: new Error("reset"), 3: new ToolError("Down.") };
    const send = spyTool("send", { approval: false, run: ({ n }) => errors[n] && Promise.reject(errors[n]) });
    const app = await job({
      tools: [send],
      async run(_, step) {
        const all = (list) => step.each("all", list, { key: (n) => n }, (n, step) => step.tool(send, { n }));
        for (const list of [[1], [1], [2], [2], [3], [3]]) await all(list);
        await Promise.all([all([4]), all([4])]);
      },
    });
    await app.go();
    expect(sent(send)).toEqual([1, 2, 3, 3, 4]);
  });

  test("is held by a run that tries its item again", async () => {
    const send = spyTool("send");
    const app = await job({
      tools: [send],
      async run({ tries }, step) {
        for (const attempt of tries)
          await step.each("all", [1], { key: (n) => n }, (n, step) =>
            attempt === 1 ? Promise.reject(new Error("Not yet.")) : step.tool(send, { n }),
          );
      },
    });
    await app.go({ tries: [1, 2] });
    expect((await app.go({ tries: [2] })).report.items).toMatchObject([{ skipped: 1 }]);
  });

  test.each([
    ["does not depend on where its outer item stands", {}, [1, 2]],
    ["belongs to its outer item's key", { key: ({ name }) => name, remember: false }, [1, 1, 2]],
  ])("%s", async (_, how, expected) => {
    const send = spyTool("send", { approval: false });
    const app = await job({
      tools: [send],
      run: (customers, step) =>
        step.each("customers", customers, how, ({ n }, step) =>
          step.each("invoices", [n], { key: (n) => n }, (n, step) => step.tool(send, { n })),
        ),
    });
    const [a, b, c] = [1, 2, 1].map((n, index) => ({ name: "abc"[index], n }));
    await app.go([a]);
    await app.go([b, a, c]);
    expect(sent(send)).toEqual(expected);
  });

  test("is not taken by a run that only suggests", async () => {
    const app = await sending(spyTool("send"), {}, { mode: "suggest" });
    await app.go();
    expect((await app.go()).report.proposed).toHaveLength(3);
  });
});

test("an unknown write holds up neither the other items, nor the steps after them, nor tomorrow's run", async () => {
  const send = spyTool("send", {
    approval: false,
    run: ({ n }) => (n === 2 ? Promise.reject(new Error("reset")) : "ok"),
  });
  const summary = spyTool("summary", { approval: false });
  const app = await job({
    startAt: "2027-03-01T01:59:00Z",
    on: [cron("0 2 * * *")],
    tools: [send, summary],
    async run(_, step) {
      const list = range(step.startedAt.getUTCDate() + 2);
      const results = await step.each("all", list, { key: (n) => n, concurrency: 1 }, (n, step) =>
        step.tool(send, { n }),
      );
      await step.tool(summary, { statuses: statuses(results) });
    },
  });
  await app.advance("2m");
  await eventually(() => expect(summary.inputs()).toEqual([{ statuses: ["done", "unknown", "done"] }]));
  const [{ runId }] = await app.approvals();
  await app.settled(runId);
  await app.advance("1d");
  await eventually(() =>
    expect(summary.inputs()[1]).toEqual({ statuses: ["skipped", "skipped", "skipped", "done"] }),
  );

  expect(await app.answer("happened")).toMatchObject({
    status: "succeeded",
    report: { items: [{ done: 3 }], uncertain: [] },
  });
  expect(sent(send)).toEqual([1, 2, 3, 4]);
});

test("an unknown write in an inner fan-out does not end the outer while its other items work", async () => {
  const send = spyTool("send", {
    approval: false,
    run: ({ n }) => (n === 1 ? Promise.reject(new Error("reset")) : "ok"),
  });
  const app = await job({
    tools: [send],
    async run(_, step) {
      await step.each("outer", [1], {}, (_, step) =>
        step.each("inner", range(6), { concurrency: 1 }, (n, step) => step.tool(send, { n })),
      );
      await step.tool(send, { n: 7 });
    },
  });
  await app.go();
  expect(send.inputs().map(({ n }) => n)).toEqual(range(7));
});

describe("code that catches every error and tries again", () => {
  const look = spyTool("look", { effect: "read" });
  let tries;
  async function insist(step) {
    for (tries = 1; tries < 200; tries++) await step.sleep("nap", "1d").catch(() => {});
  }

  test("is not run on in an item that has reached a limit", async () => {
    const app = await job({
      tools: [look],
      budget: { toolCalls: 1 },
      run: (_, step) =>
        step.each("all", [1], {}, (_, step) =>
          Promise.all([insist(step), step.tool(look, {}).then(() => step.tool(look, {}))]),
        ),
    });
    expect(statuses((await app.go()).output)).toEqual(["failed"]);
    expect(tries).toBe(1);
  });

  test("nor in a fan-out that lost a race, whose items are reported as unfinished", async () => {
    const app = await job({
      run: (_, step) =>
        Promise.race([step.each("all", [1], {}, (_, step) => insist(step)), step.sleep("enough", "1h")]),
    });
    const { id } = await app.go();
    await app.advance("2h");
    expect((await app.ended(id)).report.items).toMatchObject([{ unfinished: 1 }]);
    expect(tries).toBe(1);
  });
});

describe("one decision over a table", () => {
  test("covers each row by its own digest, and leaves out those that are unticked", async () => {
    const send = spyTool("send", { approval: { approvers: ["lead"] }, preview: ({ n }) => `Letter ${n}` });
    const app = await sending(send);
    const waiting = await app.go({ list: range(400) });
    expect(waiting.report.needsYou).toHaveLength(1);
    const [{ rows, input }] = await app.approvals();
    expect([input, rows.length, rows[4]]).toMatchObject([
      null,
      400,
      { item: "5", input: { n: 5 }, preview: { text: "Letter 5" } },
    ]);
    expect(new Set(rows.map(({ digest }) => digest)).size).toBe(400);
    expect(app.outbox).toHaveLength(1);

    const run = await app.answer("approve", { by: "lead", except: [rows[1].digest, rows[399].digest] });
    expect(sent(send)).toEqual(range(399).filter((n) => n !== 2));
    expect(new Set(send.operationIds()).size).toBe(398);
    expect(run.output[1]).toMatchObject({ status: "declined", reason: "send: Not run: lead denied it." });
    expect(run.report).toMatchObject({ items: [{ done: 398, declined: 2 }], needsYou: [] });
    expect(run.report.done[0].approvedBy).toEqual(["lead"]);
  });

  test("runs a row only if no one of a quorum unticked it", async () => {
    const send = spyTool("send", { approval: { approvers: ["lead", "finance"], quorum: 2 } });
    const app = await sending(send);
    await app.go();
    const [{ rows }] = await app.approvals();
    await app.answer("approve", { by: "lead", except: [rows[0].digest] });
    expect((await app.approvals())[0].rows.map(({ untickedBy }) => untickedBy)).toEqual([
      "lead",
      undefined,
      undefined,
    ]);
    expect(sent(send)).toEqual([]);
    await app.answer("approve", { by: "finance", except: [rows[2].digest] });
    expect(sent(send)).toEqual([2]);
  });

  test("that is withdrawn does not turn an unticked row into a vote for it", async () => {
    const send = spyTool("send", { approval: { approvers: ["lead", "finance"], quorum: 2 } });
    const app = await job({
      tools: [send],
      run: (_, step) =>
        step.each("all", range(2), {}, (n, step) =>
          Promise.race([step.tool(send, { n }), step.sleep("give up", `${n}d`)]),
        ),
    });
    const { id } = await app.go();
    const [table] = await app.approvals();
    await app.answer("approve", { by: "lead", except: [table.rows[1].digest] });
    await app.advance("25h");
    await app.settled(id);
    expect(await app.approvals()).toEqual([]);
    expect(statuses((await app.ended(id)).output)).toEqual(["done", "declined"]);
  });

  test("has only rows that go to the same people, and a lone call is asked about as ever", async () => {
    const send = spyTool("send", {
      approval: ({ n }) => n > 1 && { approvers: [n === 5 ? "finance" : "lead"] },
    });
    const app = await sending(send);
    await app.go({ list: range(5) });
    expect(sent(send)).toEqual([1]);
    expect(await app.approvals()).toMatchObject([
      { approvers: ["lead"], rows: [{ item: "2" }, { item: "3" }, { item: "4" }] },
      { approvers: ["finance"], input: { n: 5 } },
    ]);
  });

  test("is split past 500 rows, and not made with together: false", async () => {
    const large = await sending(spyTool("send"));
    await large.go({ list: range(520) });
    expect((await large.approvals()).map(({ rows }) => rows.length)).toEqual([500, 20]);
    const apart = await sending(spyTool("send"), { together: false, concurrency: 1 });
    await apart.go();
    expect((await apart.approvals()).map(({ input }) => input.n)).toEqual([1, 2, 3]);
  });

  test("takes no edit, and no row of another table", async () => {
    const send = spyTool("send");
    const app = await sending(send);
    await app.go();
    const [table] = await app.approvals();
    await expect(app.decide(table, "approve", { input: { n: 9 } })).rejects.toThrow("can't be edited");
    await expect(app.decide(table, "approve", { except: ["0".repeat(64)] })).rejects.toThrow("except");
    await expect(app.decide({ ...table, digest: table.rows[0].digest }, "approve")).rejects.toThrow("digest");
    expect(sent(send)).toEqual([]);
  });

  test("that is denied, or expires, runs no row", async () => {
    const send = spyTool("send");
    const app = await sending(send);
    await app.go();
    expect(statuses((await app.answer("deny")).output)).toEqual(["declined", "declined", "declined"]);
    const { id } = await app.go({ list: range(30) });
    await app.advance("4d");
    expect((await app.ended(id)).report).toMatchObject({
      items: [{ declined: 30 }],
      needsYou: [{ kind: "expired" }],
    });
    expect(sent(send)).toEqual([]);
  });

  test("leaves each row to its own recheck, and its own unknown outcome to the same people", async () => {
    const send = spyTool("send", {
      approval: { approvers: ["lead"] },
      recheck: ({ n }) => n !== 1 || "It was paid meanwhile.",
      run: ({ n }) => (n === 2 ? Promise.reject(new Error("reset")) : "ok"),
    });
    const app = await sending(send);
    await app.go();
    expect((await app.answer("approve", { by: "lead" })).report.items).toMatchObject([
      { skipped: 1, done: 1, unfinished: 1 },
    ]);
    expect(await app.approvals()).toMatchObject([{ kind: "outcome", approvers: ["lead"], input: { n: 2 } }]);
  });
});

test("an item keeps its place through a short sleep, so that sleeps can pace a fan-out", async () => {
  const look = spyTool("look", { effect: "read" });
  const app = await job({
    tools: [look],
    run: (_, step) =>
      step.each("all", range(2), { concurrency: 1 }, async (n, step) => {
        await step.tool(look, { n });
        await step.sleep("pace", "29s");
      }),
  });
  await app.go();
  expect(look.inputs()).toEqual([{ n: 1 }]);
  await app.advance("29s");
  await eventually(() => expect(look.inputs()).toHaveLength(2));
});
