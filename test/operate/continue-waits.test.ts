import { event, ToolError, workflow } from "belay-agents";
import { expect, test } from "vitest";
import { eventually, spyTool } from "../support/apps.ts";
import { operated, refusal } from "./setup.ts";

const waitsFor = { paid: event("paid") };

/** A write that fails the first time. */
function flaky(name) {
  const made = spyTool(name, {
    approval: false,
    run: () => (made.spy.mock.calls.length === 1 ? Promise.reject(new ToolError("Not now.")) : name),
  });
  return made;
}

async function job(options, ...others) {
  const app = await operated([workflow({ name: "job", waitsFor, ...options }), ...others]);
  return {
    ...app,
    pay: (n) => app.api("/v1/events", { name: "paid", data: { n } }),
    async resume(id) {
      await app.ask("POST /runs/:id/continue", { id });
      return app.settled(id);
    },
  };
}

test("a workflow that is continued keeps what it heard, and neither sleeps nor writes again", async () => {
  const [book, ship] = [spyTool("book", { approval: false }), flaky("ship")];
  const app = await job({
    tools: [book, ship],
    async run(_, step) {
      const first = await step.waitFor("paid");
      await step.sleep("cool off", "1d");
      await step.tool(book, first);
      await step.tool(ship, first);
      return [first, await step.waitFor("paid")];
    },
  });
  await app.pay(1);
  const { id } = await app.go({});
  await app.advance("1d");
  expect((await app.ended(id)).status).toBe("failed");
  await app.pay(2);
  expect((await app.resume(id)).output).toEqual([{ n: 1 }, { n: 2 }]);
  expect([book.inputs().length, ship.inputs().length]).toEqual([1, 2]);
});

test.each(["before", "after"])(
  "a wait that was open at the end gets an event from %s the continuation, and a sleep keeps its deadline",
  async (when) => {
    const ship = flaky("ship");
    const app = await job({
      tools: [ship],
      run: (_, step) => Promise.all([step.waitFor("paid"), step.sleep("rest", "3d"), step.tool(ship, {})]),
    });
    const { id, status } = await app.go({});
    await app.advance("2d");
    if (when === "before") await app.pay(1);
    expect([status, (await app.resume(id)).status]).toEqual(["failed", "waiting"]);
    if (when === "after") await app.pay(1);
    await app.advance("1d");
    expect((await app.ended(id)).output).toEqual([{ n: 1 }, null, "ship"]);
  },
);

test("waits that a limit cut short are taken again, though the code had asked for more since", async () => {
  const look = spyTool("look", { effect: "read" });
  const slow = Promise.withResolvers();
  const app = await job({
    tools: [look],
    budget: { toolCalls: 1 },
    run: (_, step) =>
      Promise.all([
        step.waitFor("paid"),
        step.sleep("rest", "1d"),
        step.tool(look, {}).then(() => step.tool(look, {})),
        step.run("slow", () => slow.promise).then(() => step.run("next", () => 2)),
      ]),
  });
  const { id } = await app.ask("POST /runs", { body: { agent: "job", input: {} } });
  await eventually(async () =>
    expect(await app.trace(id)).toContainEqual(expect.objectContaining({ tool: "rest", outcome: "skipped" })),
  );
  slow.resolve(1);
  expect((await app.ended(id)).status).toBe("stopped");
  await app.pay(1);
  await app.resume(id);
  await app.advance("1d");
  expect((await app.ended(id)).output).toEqual([{ n: 1 }, null, "look ok", 2]);
});

test("a wait whose timeout made the code throw gets an event that has come since, ahead of a lost race", async () => {
  const app = await job({
    async run(_, step) {
      await Promise.race([step.waitFor("paid", { timeout: "1d" }), step.run("quick", () => 1)]);
      const payment = await step.waitFor("paid", { timeout: "1d" });
      if (!payment) throw new Error("Not paid.");
      return payment;
    },
  });
  const { id } = await app.go({});
  await app.advance("2d");
  await app.ended(id);
  expect((await app.resume(id)).reason).toBe("Not paid.");
  await app.pay(1);
  expect((await app.resume(id)).output).toEqual({ n: 1 });
});

test("an event that a lost race took before the end goes to the wait after it", async () => {
  const ship = flaky("ship");
  const app = await job({
    tools: [ship],
    async run(_, step) {
      await Promise.race([step.waitFor("paid"), step.sleep("a moment", "1ms")]);
      await step.sleep("rest", "1d");
      await step.tool(ship, {});
      return step.waitFor("paid");
    },
  });
  const { id } = await app.go({});
  await app.pay(1);
  await app.advance("1d");
  expect((await app.ended(id)).status).toBe("failed");
  expect((await app.resume(id)).output).toEqual({ n: 1 });
});

test("a workflow is not continued where a child that failed has taken an event", async () => {
  const sub = workflow({
    name: "sub",
    waitsFor,
    run: (_, step) => step.waitFor("paid").then(() => Promise.reject(new Error("Broken."))),
  });
  const app = await job({ waitsFor: {}, run: (_, step) => step.agent("sub", sub, {}) }, sub);
  await app.pay(1);
  const { id } = await app.ended((await app.go({})).id);
  await expect(app.resume(id)).rejects.toMatchObject(refusal(409, "an event"));
});
