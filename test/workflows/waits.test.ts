import { event, webhook } from "belay-agents";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { eventually, spyTool } from "../support/apps.ts";
import { job, range, statuses } from "./setup.ts";

const secret = `whsec_${Buffer.from("a secret of the test's own").toString("base64")}`;
const payload = z.object({ invoice: z.number(), usd: z.number().transform((usd) => usd * 100) });
const paid = webhook({ name: "bank", sender: "standard", secret, payload, thread: ({ invoice }) => invoice });

const waiting = (run = ({ invoice }, step) => step.waitFor("paid", { thread: invoice, timeout: "7d" })) =>
  job({ waitsFor: { paid }, run });
const deliver = async (app, body, id = undefined) => (await app.deliver("bank", body, { id })).json();

test("a wait gets the payload for its thread, and no other", async () => {
  const app = await waiting();
  const [one, two] = [await app.go({ invoice: 1 }), await app.go({ invoice: 2 })];
  expect(one.waiting.for).toBe("event");
  expect(await deliver(app, { invoice: 2, usd: 5, more: "x" })).toEqual({ outcome: "joined", id: two.id });
  expect((await app.ended(two.id)).output).toEqual({ invoice: 2, usd: 500 });
  expect((await app.view(one.id)).status).toBe("waiting");
});

test("one that came early counts, even before the run, and only once", async () => {
  const app = await waiting();
  expect(await deliver(app, { invoice: 1, usd: 5 }, "a")).toEqual({ outcome: "kept" });
  expect((await deliver(app, { invoice: 1, usd: 5 }, "a")).outcome).toBe("duplicate");
  await deliver(app, { invoice: 1, usd: 6 });
  expect((await app.go({ invoice: 1 })).output.usd).toBe(500);
  expect((await app.go({ invoice: 1 })).output.usd).toBe(600);
  expect((await app.go({ invoice: 1 })).status).toBe("waiting");
});

test("one that comes during the step that causes it counts", async () => {
  const app = await waiting(async (_, step) => {
    const invoice = await step.run("charge", async () => (await deliver(app, { invoice: 9, usd: 1 })) && 9);
    return step.waitFor("paid", { thread: invoice });
  });
  expect((await app.go()).output).toEqual({ invoice: 9, usd: 100 });
});

test("every wait that is open gets it", async () => {
  const app = await waiting();
  const runs = [await app.go({ invoice: 1 }), await app.go({ invoice: 1 })];
  await deliver(app, { invoice: 1, usd: 5 });
  for (const { id } of runs) expect((await app.ended(id)).output.usd).toBe(500);
});

test("a wait that timed out or was cancelled takes nothing that comes later", async () => {
  const app = await waiting();
  const late = await app.go({ invoice: 1 });
  await app.advance("8d");
  expect(await app.ended(late.id)).toMatchObject({ status: "succeeded", output: null });
  const { id } = await app.go({ invoice: 1 });
  await app.api(`/v1/runs/${id}/cancel`, {});
  await app.ended(id);
  expect((await deliver(app, { invoice: 1, usd: 5 })).outcome).toBe("kept");
});

test("what nobody took in 30 days is gone", async () => {
  const app = await waiting();
  await deliver(app, { invoice: 1, usd: 5 });
  await app.advance("31d");
  expect((await app.go({ invoice: 1 })).status).toBe("waiting");
});

test("none is lost or doubled when many come while their waits begin", async () => {
  const app = await waiting(async (_, step) => {
    const results = await step.each("all", range(60), {}, (n, step) => step.waitFor("paid", { thread: n }));
    return results.map(({ value }) => value.invoice);
  });
  const [{ id }] = await Promise.all([
    app.go(),
    ...range(60)
      .reverse()
      .map((invoice) => deliver(app, { invoice, usd: 1 })),
  ]);
  expect((await app.ended(id)).output).toEqual(range(60));
});

test("an event can start a workflow and answer its wait under one name, and race a sleep", async () => {
  const app = await job({
    on: [event("ship", { when: ({ state }) => state === "sent" })],
    waitsFor: { arrived: event("ship", { when: ({ state }) => state === "arrived" }) },
    run: (_, step) => Promise.race([step.waitFor("arrived"), step.sleep("give up", "3d")]),
  });
  const { id } = await (await app.api("/v1/events", { name: "ship", data: { state: "sent" } })).json();
  await app.api("/v1/events", { name: "ship", data: { state: "arrived" } });
  await eventually(async () => expect((await app.view(id)).output).toEqual({ state: "arrived" }));
});

test("a payload that is too large is refused, with the fix", async () => {
  const app = await job({ waitsFor: { any: event("big") }, run() {} });
  const response = await app.api("/v1/events", { name: "big", data: { text: "x".repeat(300_000) } });
  expect([response.status, (await response.json()).error.message]).toEqual([
    413,
    expect.stringContaining("`payload`"),
  ]);
});

test("a secret of the run's own does not reach its journal in a payload, early or late", async () => {
  const app = await job({
    secrets: { token: () => "the-customers-token" },
    waitsFor: { any: event("echo") },
    run: async (_, step) => [await step.waitFor("any"), await step.waitFor("any")],
  });
  const echo = () => app.api("/v1/events", { name: "echo", data: { text: "the-customers-token" } });
  await echo();
  const { id } = await app.go();
  await echo();
  expect((await app.ended(id)).output).toEqual([{ text: "[secret]" }, { text: "[secret]" }]);
  expect(JSON.stringify(await app.trace(id))).not.toContain("the-customers-token");
});

describe("a wait that has lost a race", () => {
  const remind = spyTool("remind");
  const racing = (run) => job({ waitsFor: { paid }, tools: [remind], run });
  const payment = (step) => step.waitFor("paid", { thread: 1 }).then((paid) => paid?.usd);
  const lose = (step) => Promise.race([(async () => await payment(step))(), step.sleep("a moment", "1ms")]);
  const pay = (app, usd) => deliver(app, { invoice: 1, usd });
  /** Pays while the run waits for its approval, and then lets it go on. */
  async function payMeanwhile(app, ...amounts) {
    const { id } = await app.go();
    for (const usd of amounts) await pay(app, usd);
    await app.answer("approve");
    return id;
  }

  test("leaves its payload to the code's next wait, ahead of later ones", async () => {
    const app = await racing(async (_, step) => {
      await lose(step);
      await lose(step);
      await step.tool(remind, {});
      return [await payment(step), await payment(step), await lose(step)];
    });
    expect((await app.ended(await payMeanwhile(app, 5, 6))).output).toEqual([500, 600, null]);
  });

  test("leaves it to a wait in an item", async () => {
    const app = await racing(async (_, step) => {
      await lose(step);
      await step.tool(remind, {});
      return step.each("all", [1], {}, (_, step) => payment(step));
    });
    expect((await app.ended(await payMeanwhile(app, 5))).output).toMatchObject([{ value: 500 }]);
  });

  test("to a promise that was settled already leaves it", async () => {
    const app = await racing(async (_, step) => {
      await Promise.race([payment(step), Promise.resolve()]);
      await step.tool(remind, {});
      return payment(step);
    });
    expect((await app.ended(await payMeanwhile(app, 5))).output).toBe(500);
  });

  test("in several items leaves it, once, when the last of them has ended", async () => {
    const app = await racing(async (_, step) => {
      await step.each("all", range(3), {}, async (n, step) => {
        // Items that slept could wake apart, and be put in two tables.
        await Promise.race([payment(step), step.run("quick", () => 1)]);
        await step.tool(remind, { n });
      });
      return [await payment(step), await lose(step)];
    });
    expect((await app.ended(await payMeanwhile(app, 5))).output).toEqual([500, null]);
  });

  test("leaves it to another run once its own code has returned", async () => {
    const app = await racing(async (isLast, step) => {
      if (isLast === true) return payment(step);
      await lose(step);
      await step.tool(remind, {});
    });
    await app.ended(await payMeanwhile(app, 5));
    expect([(await app.go(true)).output, (await app.go(true)).status]).toEqual([500, "waiting"]);
  });

  test.each([
    [
      "to a step outside it",
      (step) => {
        const deadline = step.sleep("a moment", "1ms");
        return step.each("all", [1], {}, (_, step) =>
          Promise.race([payment(step), deadline]).then(() => step.tool(remind, {})),
        );
      },
    ],
    [
      "to a step that was over before it began",
      async (step) => {
        const deadline = step.sleep("a moment", "1ms");
        await deadline;
        return step.each("all", [1], {}, (_, step) =>
          Promise.race([payment(step), deadline]).then(() => step.tool(remind, {})),
        );
      },
    ],
    [
      "and is then cut short",
      (step) =>
        Promise.race([
          step.tool(remind, {}),
          step.each("all", [1], {}, (_, step) => lose(step).then(() => step.sleep("long", "9d"))),
        ]),
    ],
    [
      "after it has awaited another item's step",
      (step) => {
        let token;
        return step.each("all", range(2), {}, async (n, step) => {
          token ??= step.run("token", () => 1);
          await token;
          if (n === 2) await lose(step).then(() => step.tool(remind, {}));
        });
      },
    ],
  ])("in an item, %s, leaves its payload", async (_, first) => {
    const app = await racing((isLast, step) => (isLast === true ? payment(step) : first(step)));
    await app.ended(await payMeanwhile(app, 5));
    expect((await app.go(true)).output).toBe(500);
  });

  test("in many items is weighed in one replay, each item for itself", async () => {
    let starts = 0;
    const app = await racing(async (thread, step) => {
      if (typeof thread === "number") return step.waitFor("paid", { thread });
      starts++;
      await step.each("all", range(4), {}, async (thread, step) => {
        let hasPaid = false;
        const late = step.waitFor("paid", { thread }).then(() => (hasPaid = true));
        await Promise.race([late, step.run("quick", () => 1)]);
        await step.sleep("night", "1d");
        return thread % 2 === 0 && hasPaid;
      });
    });
    const { id } = await app.go();
    for (const invoice of range(4)) await deliver(app, { invoice, usd: 1 });
    await app.advance("1d");
    await app.ended(id);
    const later = await Promise.all(range(4).map((thread) => app.go(thread)));
    expect([starts, ...statuses(later)]).toEqual([2, "succeeded", "waiting", "succeeded", "waiting"]);
  });

  test("keeps a payload that another item awaits", async () => {
    const app = await racing((isLast, step) => {
      if (isLast === true) return payment(step);
      let late;
      return step.each("all", range(2), {}, async (n, step) => {
        if (n === 2) return late;
        late = payment(step);
        await Promise.race([late, step.sleep("a moment", "1ms")]);
        await step.tool(remind, {});
      });
    });
    expect((await app.ended(await payMeanwhile(app, 5))).output[1].value).toBe(500);
    expect((await app.go(true)).status).toBe("waiting");
  });

  test("to another wait keeps no payload that came early", async () => {
    const app = await racing((threads, step) =>
      Promise.race(threads.map((thread) => step.waitFor("paid", { thread }))),
    );
    for (const invoice of [1, 2]) await deliver(app, { invoice, usd: 1 });
    expect([(await app.go([1, 2])).output.invoice, (await app.go([1, 2])).output?.invoice]).toEqual([1, 2]);
  });

  test.each([
    ["awaits it after all", (late, step) => step.tool(remind, {}).then(() => late)],
    [
      "needs it along with other steps",
      async (late, step) => (await Promise.all([late, step.tool(remind, {})]))[0],
    ],
    [
      "lets an item await it",
      async (late, step) => {
        const [[{ value }]] = await Promise.all([
          step.each("all", [1], {}, () => late),
          step.tool(remind, {}),
        ]);
        return value;
      },
    ],
    [
      "only notes what it gave, for a step's function",
      async (late, step) => {
        let noted;
        late.then((usd) => (noted = usd)).catch(() => {});
        await step.tool(remind, {});
        return step.run("save", () => noted);
      },
    ],
  ])("keeps its payload if the code %s", async (_, read) => {
    const app = await racing(async (isLast, step) => {
      if (isLast === true) return payment(step);
      const late = payment(step);
      await Promise.race([late, step.sleep("a moment", "1ms")]);
      return read(late, step);
    });
    expect((await app.ended(await payMeanwhile(app, 5))).output).toBe(500);
    expect((await app.go(true)).status).toBe("waiting");
  });

  test("does not pass on a payload that another wait has used, and needs no replay to tell", async () => {
    let starts = 0;
    const app = await racing(async (_, step) => {
      starts++;
      await lose(step);
      return [await payment(step), await lose(step)];
    });
    const { id } = await app.go();
    await pay(app, 5);
    expect([(await app.ended(id)).output, starts]).toEqual([[500, null], 1]);
  });
});
