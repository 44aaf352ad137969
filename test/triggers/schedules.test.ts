import { cron } from "belay-agents";
import * as fc from "fast-check";
import { expect, test, vi } from "vitest";
import { listDeliveries } from "../../src/triggers/deliveries.ts";
import { runDueSchedules, wakeSchedules } from "../../src/triggers/schedules/scheduler.ts";
import { appOf, cluster, listener } from "./support.ts";

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const iso = (time) => new Date(time).toISOString();
const every = (expression, options = {}) =>
  listener("clerk", cron(expression, { overlap: "allow", ...options }));

/** Moves the clock on in steps, with every process looking at each. */
async function pass(clock, processes, ms, step = 5 * MINUTE) {
  for (const end = clock.now + ms; clock.now < end; ) {
    clock.now += step;
    await Promise.all(processes.map(runDueSchedules));
  }
}

test.for([
  ["30 2 * * *", "2027-03-13", ["03-13T07:30", "03-14T07:00", "03-15T06:30"]],
  ["30 1 * * *", "2027-11-06", ["11-06T05:30", "11-07T05:30", "11-08T06:30"]],
  ["0 1,3 * * SUN", "2027-11-06", ["11-07T05:00", "11-07T08:00"]],
  ["30 2,4 * * SUN", "2027-03-13", ["03-14T07:00", "03-14T08:30"]],
])("%s in New York runs once for each time and day around %s", async ([expression, day, expected]) => {
  const { boot, clock, slots } = cluster(day);
  await pass(clock, [boot(every(expression, { timezone: "America/New_York" }))], 3 * DAY, 15 * MINUTE);
  expect(await slots()).toEqual(expected.map((time) => `2027-${time}:00.000Z`));
});

test("a job for every 15 minutes keeps running through the repeated hour", async () => {
  const { boot, clock, slots } = cluster("2027-11-07T04:00Z");
  const from = clock.now;
  await pass(clock, [boot(every("*/15 * * * *", { timezone: "America/New_York" }))], 4 * HOUR);
  expect(await slots()).toEqual(Array.from({ length: 16 }, (_, n) => iso(from + (n + 1) * 15 * MINUTE)));
});

test("replicas that get the same tick start one run, and make one record", async () => {
  const { boot, clock, slots } = cluster("2027-01-01T08:55Z");
  const replicas = [1, 2, 3].map(() => boot(every("0 9 * * *", { overlap: "skip" })));
  await pass(clock, replicas, 10 * MINUTE);
  expect(await slots()).toEqual(["2027-01-01T09:00:00.000Z"]);
  expect((await listDeliveries(replicas[0], { limit: 9 })).items).toMatchObject([{ outcome: "started" }]);
});

test("whatever the outages, restarts and replicas, each look starts the latest slot, once", async () => {
  // Each with a test of the wall clock that owes nothing to croner. A time of day counts once a day.
  const daily =
    (...times) =>
    ({ time }, before) =>
      times.some((each) => time >= each && before < each);
  const schedules = [
    ["*/15 * * * *", () => true],
    ["30 * * * *", ({ time }) => time.endsWith(":30")],
    ["0 9 * * *", daily("09:00")],
    ["30 2 * * *", daily("02:30")],
    ["30 1 * * *", daily("01:30")],
    ["0 1,13 * * *", daily("01:00", "13:00")],
    ["0,30 2,14 * * *", daily("02:00", "02:30", "14:00", "14:30")],
  ];
  const changes = [
    ["America/New_York", "2027-03-14"],
    ["America/New_York", "2027-11-07"],
    ["Europe/Berlin", "2027-03-28"],
    ["Europe/London", "2027-10-31"],
    ["Australia/Lord_Howe", "2027-04-03"],
    ["Asia/Kathmandu", "2027-06-01"],
  ];
  function trueSlots(isSlot, timeZone, from, to) {
    const format = new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "short" });
    const [found, latestOfDay] = [[], {}];
    for (let at = from - DAY; at <= to; at += 15 * MINUTE) {
      const [day, time] = format.format(at).split(" ");
      const before = latestOfDay[day] ?? "";
      if (at > from && isSlot({ time }, before)) found.push(at);
      if (time > before) latestOfDay[day] = time;
    }
    return found;
  }
  const step = fc.record({
    ms: fc.oneof(
      fc.integer({ min: 1, max: 3 * HOUR }),
      fc.integer({ min: 1, max: 40 }).map((n) => n * 15 * MINUTE),
    ),
    restart: fc.boolean(),
    both: fc.boolean(),
  });
  const property = fc.asyncProperty(
    fc.constantFrom(...schedules),
    fc.constantFrom(...changes),
    fc.array(step, { minLength: 15, maxLength: 30 }),
    async ([expression, isSlot], [timezone, day], steps) => {
      const { boot, clock, slots } = cluster(iso(Date.parse(day) - 3 * HOUR));
      const [from, agent, looks] = [clock.now, every(expression, { timezone }), []];
      const replicas = [boot(agent), boot(agent)];
      await runDueSchedules(replicas[0]);
      for (const { ms, restart, both } of steps) {
        clock.now += ms;
        if (restart) replicas[0] = boot(agent);
        await Promise.all(replicas.slice(0, both ? 2 : 1).map(runDueSchedules));
        looks.push(clock.now);
      }
      const all = trueSlots(isSlot, timezone, from, clock.now);
      const expected = new Set(looks.flatMap((look) => all.findLast((slot) => slot <= look) ?? []));
      expect(await slots()).toEqual([...expected].map(iso));
    },
  );
  await fc.assert(property, { seed: 20_270_314, numRuns: 120 });
});

test("a changed schedule stops, a new one does not run for the past, and nor does one that comes back", async () => {
  const { boot, clock, slots } = cluster("2027-01-01T08:00Z");
  await pass(clock, [boot(every("0 9 * * *"))], 2 * HOUR);
  await pass(clock, [boot(every("30 9 * * *"))], DAY);
  await pass(clock, [boot(listener("clerk", []))], DAY);
  await pass(clock, [boot(every("30 9 * * *"))], HOUR);
  expect(await slots()).toEqual(["2027-01-01T09:00:00.000Z", "2027-01-02T09:30:00.000Z"]);
});

test("an old build that restarts during a deploy costs the new one no slot", async () => {
  const { boot, clock, slots } = cluster("2027-01-01T08:50Z");
  const fresh = boot(every("0 9 * * *"));
  await runDueSchedules(fresh);
  await runDueSchedules(boot(listener("clerk", [])));
  await pass(clock, [fresh], 15 * MINUTE, 15 * MINUTE);
  expect(await slots()).toHaveLength(1);
});

test("a slot is not run again by a process that starts months later", async () => {
  const { boot, clock, slots } = cluster("2026-12-31T23:55Z");
  await pass(clock, [boot(every("@yearly"))], HOUR);
  await pass(clock, [boot(every("@yearly"))], 90 * DAY, 90 * DAY);
  expect(await slots()).toHaveLength(1);
});

test("sweeps between slots leave the store alone, and a slot that is near gets a wake at its time", async () => {
  const { boot, clock, store, signals, slots } = cluster("2027-01-01T08:41Z");
  const [read, nine] = [vi.spyOn(store, "read"), Date.parse("2027-01-01T09:00Z")];
  await pass(clock, [boot(every("0 9 * * *"))], 4 * MINUTE, 2000);
  expect(read).toHaveBeenCalledOnce();
  expect(signals).toMatchObject([{ kind: "schedules", at: nine }]);

  // As on Workers, where the wake may reach an isolate that has seen nothing before.
  clock.now = nine + 40;
  await wakeSchedules(boot(every("0 9 * * *")), nine);
  expect(await slots()).toEqual([iso(nine)]);
});

test("a wake that comes early is sent again, under no id that the engine has seen", async () => {
  const { boot, clock, signals } = cluster("2027-01-01T08:59:59.990Z");
  await wakeSchedules(boot(every("0 9 * * *")), clock.now + 10);
  expect(signals).toEqual([{ kind: "schedules", at: clock.now + 10 }]);
});

test("the run is told its slot, and of missed slots only the latest runs", async () => {
  const trigger = cron("0 9 * * *", {
    timezone: "Europe/Berlin",
    input: "Write the digest.",
    context: ({ slot }) => ({ day: slot.toISOString().slice(0, 10) }),
  });
  const app = await appOf(listener("digest", trigger), { startAt: "2027-01-01T12:00Z" });
  await app.advance("3d");
  const [run, ...others] = await app.runs();
  expect(others).toEqual([]);
  expect(await app.created(run.id)).toMatchObject({
    trigger: { kind: "cron", name: "digest", slot: "2027-01-04T08:00:00.000Z" },
    context: { day: "2027-01-04" },
    input: {
      text: expect.stringMatching(/2027-01-04T08:00.*Monday, January 4.* 9:00:00.*\n\nWrite the digest\.$/),
    },
  });
  expect(await app.records()).toMatchObject([
    {
      outcome: "skipped",
      trigger: { id: "2027-01-02T08:00:00.000Z" },
      reason: expect.stringContaining("missed"),
    },
    { outcome: "started", runId: run.id },
  ]);
});

test.for([
  ["skip", ["started", "skipped", "started"]],
  ["allow", ["started", "started", "started"]],
])('with overlap "%s", slots during and after an open run are %j', async ([overlap, outcomes]) => {
  const app = await appOf(listener("clerk", cron("@hourly", { overlap }), { waits: true }), {
    startAt: "2027-01-01T00:30Z",
  });
  await app.advance("1h");
  const { id } = await app.settled((await app.runs())[0].id);
  const [approval] = await app.approvals();
  await app.advance("1h");
  await app.decide(approval, "approve");
  await app.settled(id);
  await app.advance("1h");
  expect((await app.records()).map(({ outcome }) => outcome)).toEqual(outcomes);
});

test("a slot whose input throws is tried again, alerts someone, and holds up no other schedule", async () => {
  const input = vi.fn().mockRejectedValueOnce(new Error("Down.")).mockResolvedValue("Go.");
  const app = await appOf(
    [listener("shaky", cron("@daily", { input })), listener("steady", cron("@daily"))],
    {
      startAt: "2027-01-01T23:59:30Z",
    },
  );
  await app.advance("1m");
  expect((await app.runs()).map(({ agent }) => agent)).toEqual(["steady"]);
  await expect
    .poll(() => app.outbox, { timeout: 10_000 })
    .toMatchObject([{ kind: "alert", text: expect.stringContaining('"shaky"') }]);
  await app.advance("2m");
  expect(await app.records("&trigger=shaky")).toMatchObject([{ outcome: "failed" }, { outcome: "started" }]);
});
