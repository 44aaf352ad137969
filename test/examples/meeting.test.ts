import { expect, test } from "vitest";
import { MEETING, startCalendar } from "../../examples/meeting/calendar.ts";
import { meetingScript } from "../../examples/meeting/script.ts";
import { call, insisting, problemsOf, resultsOf, startExample } from "./setup.ts";

const COUNSEL = "counsel@partner.example";
const NOON = "2027-03-09T12:00:00Z";
const book = (start) => call("book_meeting", { title: "Review", start });

async function schedule(script, unshared = [COUNSEL]) {
  const calendar = await startCalendar();
  for (const email of unshared) calendar.unshared.add(email);
  const app = await startExample("meeting", script, {
    standIn: calendar,
    env: { CALENDAR_URL: calendar.url },
  });
  return { calendar, app, run: await app.run("meeting", "Find a time.", MEETING) };
}

test("the report and the result say whose calendar could not be read", async () => {
  const { calendar, run } = await schedule(meetingScript);
  expect(run).toMatchObject({ status: "succeeded", output: { start: NOON, timeUnknownFor: [COUNSEL] } });
  expect(run.report.needsYou).toEqual([{ kind: "flagged", message: expect.stringContaining(COUNSEL) }]);
  expect(calendar.events).toMatchObject([{ start: NOON, attendees: MEETING.attendees }]);
});

test("with every calendar readable, the time suits all three", async () => {
  const { run } = await schedule(meetingScript, []);
  expect(run.output).toEqual({ start: "2027-03-09T13:00:00Z", timeUnknownFor: [] });
});

test("a model that keeps quiet about the unread calendar fails", async () => {
  const { run } = await schedule(insisting({ start: NOON, timeUnknownFor: [] }, book(NOON)));
  expect(run.status).toBe("failed");
  expect(problemsOf(run)).toEqual([expect.stringContaining(COUNSEL)]);
});

test("the report names the unread calendar even if the model never looks", async () => {
  const { run } = await schedule(insisting({ start: NOON, timeUnknownFor: [COUNSEL] }, book(NOON)));
  expect(run.report.needsYou).toEqual([{ kind: "flagged", message: expect.stringContaining(COUNSEL) }]);
});

test("a model that claims a meeting that it never booked fails", async () => {
  const { run } = await schedule(insisting({ start: NOON, timeUnknownFor: [COUNSEL] }));
  expect(run.status).toBe("failed");
  expect(problemsOf(run)).toEqual(["The calendar has no such event."]);
});

test("a clash, a time out of bounds and a second event are refused", async () => {
  const tries = ["2027-03-09T11:00:00+01:00", "2027-03-09T16:30:00Z", NOON, "2027-03-09T15:00:00Z"].map(book);
  const { app, calendar, run } = await schedule(
    insisting({ start: NOON, timeUnknownFor: [COUNSEL] }, ...tries),
  );
  expect(await resultsOf(app, run, "book_meeting")).toEqual([
    expect.stringMatching(/^refused.*Busy then: design@/),
    expect.stringMatching(/^refused.*must lie between/),
    expect.stringMatching(/^done/),
    expect.stringMatching(/^refused.*booked already/),
  ]);
  expect(calendar.events).toHaveLength(1);
});
