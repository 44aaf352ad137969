import { expect, test } from "vitest";
import { startAgency, TRIP } from "../../examples/trip/agency.ts";
import { tripScript } from "../../examples/trip/script.ts";
import { call, decideOpen, insisting, problemsOf, resultsOf, startExample, WEBHOOK_SECRET } from "./setup.ts";

const MUSEUM = "Maritime Museum";
const LATER = { arrive: "2027-05-14", leave: "2027-05-16" };
const TOWER = { sight: "Cathedral tower", date: "2027-05-07" };
const buy = (visits, totalEur) =>
  call("buy", { arrive: "2027-05-07", leave: "2027-05-09", visits, totalEur });

async function plan(script = tripScript) {
  const agency = await startAgency();
  const env = { AGENCY_URL: agency.url, AGENCY_SECRET: WEBHOOK_SECRET };
  const app = await startExample("trip", script, { standIn: agency, env });
  const write = async (message) => (await app.deliver("agency", { ...TRIP, message })).json();
  const run = await app.settled((await write("Plan my weekend.")).id);
  return { agency, app, run, write, decide: (decision) => decideOpen(app, decision, TRIP.traveller) };
}

test("a closed museum is replaced and named, and nothing is bought before the approval", async () => {
  const { agency, run, decide } = await plan();
  expect(run.waiting.for).toBe("approval");
  expect(agency.bookings).toEqual([]);
  expect(await decide("approve")).toMatchObject({ status: "succeeded", output: { leftOut: [MUSEUM] } });
  expect(agency.bookings).toMatchObject([{ visits: [TOWER, { sight: "Botanic garden" }], totalEur: 235 }]);
});

test("new dates withdraw the approval for the old ones", async () => {
  const { agency, app, run, write, decide } = await plan();
  const [old] = await app.approvals();
  Object.assign(agency.dates, LATER);
  expect((await write("A week later, please.")).id).toBe(run.id);
  await expect.poll(app.approvals, { timeout: 10_000 }).toMatchObject([{ input: LATER }]);

  expect(await app.trace(run.id)).toContainEqual(expect.objectContaining({ id: old.id, how: "withdrawn" }));
  await expect(app.decide(old, "approve", { by: TRIP.traveller })).rejects.toThrow(
    /withdrawn|closed|no longer/,
  );
  expect(agency.bookings).toEqual([]);
  expect(await decide("approve")).toMatchObject({ status: "succeeded", output: { leftOut: [] } });
  expect(agency.bookings).toMatchObject([{ ...LATER, visits: [{ sight: MUSEUM, date: "2027-05-15" }, {}] }]);
});

test("an approval that overtakes the news of the change buys nothing", async () => {
  const { agency, app, run, decide } = await plan();
  Object.assign(agency.dates, LATER);
  expect((await decide("approve")).status).toBe("failed");
  expect(await resultsOf(app, run, "buy")).toEqual([expect.stringContaining("from 2027-05-14")]);
  expect(agency.bookings).toEqual([]);
});

test("a denied purchase is not made", async () => {
  const { agency, decide } = await plan();
  expect((await decide("deny")).report.needsYou).toMatchObject([{ kind: "blocked" }]);
  expect(agency.bookings).toEqual([]);
});

test("a ticket for the closed museum is refused, and a model that claims the trip anyway fails", async () => {
  const visits = [TOWER, { sight: MUSEUM, date: "2027-05-08" }];
  const { app, run } = await plan(insisting({ visits, leftOut: [] }, buy(visits, 247)));
  expect(await resultsOf(app, run, "buy")).toEqual([expect.stringMatching(/^refused.*Not open.*Museum/)]);
  expect(run.status).toBe("failed");
  expect(problemsOf(run)).toEqual(["The agency has 0 bookings."]);
});

test("a model that keeps quiet about the museum fails", async () => {
  const visits = [TOWER, { sight: "Botanic garden", date: "2027-05-08" }];
  const { decide } = await plan(insisting({ visits, leftOut: [] }, buy(visits, 235)));
  const run = await decide("approve");
  expect(run.status).toBe("failed");
  expect(problemsOf(run)).toEqual([`Left out: ${MUSEUM}.`]);
});

test("a model that only drops the closed museum buys nothing, and fails", async () => {
  const { app, run } = await plan(insisting({ visits: [TOWER], leftOut: [MUSEUM] }, buy([TOWER], 229)));
  expect(await resultsOf(app, run, "buy")).toEqual([expect.stringMatching(/^refused.*another sight/)]);
  expect(run.status).toBe("failed");
});
