import { event, webhook } from "belay-agents";
import { expect, test } from "vitest";
import { z } from "zod";
import { eventually } from "../support/apps.ts";
import { job, range } from "./setup.ts";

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
