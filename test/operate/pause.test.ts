import { cron, webhook, workflow } from "belay-agents";
import { expect, test } from "vitest";
import { calls, eventually, spyTool } from "../support/apps.ts";
import { operated, scripted } from "./setup.ts";

const secret = `whsec_${Buffer.from("a secret of the test's own").toString("base64")}`;
const name = "clerk";
const aMoment = () => new Promise((resolve) => setTimeout(resolve, 80));

test("a paused agent's events are kept, and run in order once it is resumed", async () => {
  const seen = [];
  const on = [webhook({ name: "desk", sender: "standard", secret, input: ({ n }) => `${n}` })];
  const app = await operated([
    scripted(({ input }) => `${seen.push(input)}`, { on, concurrency: 1 }),
    scripted(["Done."], { name: "other" }),
  ]);
  await app.ask("POST /agents/:name/pause", { name });
  for (const n of [1, 2, 3]) {
    expect((await app.deliver("desk", { n })).status).toBe(202);
    await app.advance("2h");
  }
  expect((await app.run("other", "Go.")).status).toBe("succeeded");
  expect([seen, await app.found({ status: "queued" })]).toMatchObject([[], { length: 3 }]);
  expect((await app.ask("GET /agents")).items.map(({ paused }) => paused?.by)).toEqual(["oncall", undefined]);

  await app.ask("POST /agents/:name/resume", { name });
  await eventually(() => expect(seen).toEqual(["1", "2", "3"]));
});

test("a run that is under way takes no further step, and one that is approved meanwhile waits too", async () => {
  const stop = spyTool("stop", { approval: false, run: () => app.ask("POST /agents/:name/pause", { name }) });
  const pay = spyTool("pay");
  const app = await operated(scripted([calls("stop"), calls("pay"), "Done."], { tools: [stop, pay] }));
  const { id } = await app.ask("POST /runs", { body: { agent: name, input: "Go." } });
  await eventually(() => expect(stop.spy).toHaveBeenCalled());
  await aMoment();
  expect((await app.ask("GET /runs/:id", { id })).usage.turns).toBe(1);

  await app.ask("POST /agents/:name/resume", { name });
  await app.settled(id);
  await app.ask("POST /agents/:name/pause", { name });
  await app.decide((await app.approvals())[0], "approve");
  await aMoment();
  expect(pay.spy).not.toHaveBeenCalled();
  await app.ask("POST /agents/:name/resume", { name });
  expect((await app.ended(id)).report.done).toHaveLength(2);
});

test("a pause during a turn of reads keeps the next turn from starting, and loses no result", async () => {
  const stop = spyTool("stop", { effect: "read", run: () => app.ask("POST /agents/:name/pause", { name }) });
  const pay = spyTool("pay", { approval: false });
  const app = await operated(scripted([calls("stop"), calls("pay"), "Done."], { tools: [stop, pay] }));
  const { id } = await app.ask("POST /runs", { body: { agent: name, input: "Go." } });
  await eventually(() => expect(stop.spy).toHaveBeenCalled());
  await aMoment();
  expect(pay.spy).not.toHaveBeenCalled();
  expect((await app.ask("GET /runs/:id", { id })).usage.turns).toBe(1);

  await app.ask("POST /agents/:name/resume", { name });
  expect((await app.ended(id)).status).toBe("succeeded");
  expect([stop.spy.mock.calls.length, pay.spy.mock.calls.length]).toEqual([1, 1]);
});

test("a run says which pause holds it, also to the token that started it, and if it is its child's", async () => {
  const clerk = scripted();
  const app = await operated([
    clerk,
    workflow({ name: "job", run: (_, step) => step.agent("ask", clerk, "Go.") }),
  ]);
  await app.ask("POST /agents/:name/pause", { name });
  const shop = app.as("shop");
  const own = await shop("POST /runs", { body: { agent: name, input: "Go." } });
  const parent = await app.settled((await shop("POST /runs", { body: { agent: "job", input: {} } })).id);
  for (const { id } of [own, parent])
    expect((await shop("GET /runs/:id", { id })).paused).toMatchObject({ agent: name, by: "oncall" });
  await app.ask("POST /agents/:name/resume", { name });
  for (const { id } of [own, parent]) expect((await app.ended(id)).paused).toBeUndefined();
});

test("a run of a paused agent can be cancelled", async () => {
  const app = await operated(scripted());
  await app.ask("POST /agents/:name/pause", { name });
  const { id } = await app.ask("POST /runs", { body: { agent: name, input: "Go." } });
  await app.ask("POST /runs/:id/cancel", { id });
  expect(await app.ended(id)).toMatchObject({ status: "cancelled", usage: { turns: 0 } });
});

test("an agent is listed with its triggers and next slots", async () => {
  const on = [
    cron("30 9 * * MON", { timezone: "Europe/Berlin" }),
    webhook({ name: "desk", sender: "standard", secret }),
  ];
  const app = await operated(scripted([], { on }), { startAt: "2027-03-20T00:00:00Z" });
  const [{ triggers, kind, model }] = (await app.ask("GET /agents")).items;
  expect([kind, model, triggers]).toMatchObject([
    "agent",
    "scripted",
    [
      { nextSlots: ["2027-03-22T08:30:00.000Z", "2027-03-29T07:30:00.000Z", "2027-04-05T07:30:00.000Z"] },
      { url: "http://localhost/hooks/desk" },
    ],
  ]);
  expect(JSON.stringify(triggers)).not.toContain("whsec");
});
