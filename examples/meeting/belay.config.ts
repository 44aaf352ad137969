import { agent, capability, classifyHttp, defineApp, type RunInfo, tool } from "belay-agents";
import { z } from "zod";
import {
  type Availability,
  availabilityOf,
  type CalendarEvent,
  calendar,
  overlap,
  type Span,
} from "./calendar-client.ts";

const time = z.iso.datetime({ offset: true });
const context = z.object({
  attendees: z.array(z.email()).min(1),
  minutes: z.int().positive(),
  earliest: time,
  latest: time,
});
type Run = Pick<RunInfo<z.infer<typeof context>>, "context" | "runId" | "signal">;

const readAll = ({ context, signal }: Run): Promise<Availability[]> =>
  Promise.all(context.attendees.map((email) => availabilityOf(email, signal)));

// A run books one meeting, so its id is the event's reference.
const bookedBy = async ({ runId, signal }: Run): Promise<CalendarEvent | undefined> =>
  (await calendar<CalendarEvent[]>(`/events?reference=${runId}`, signal))[0];

const spanFrom = (start: string, { context }: Run): Span => ({
  start,
  end: new Date(Date.parse(start) + context.minutes * 60_000).toISOString(),
});

async function nobodyIsBusy(span: Span, run: Run): Promise<true | string> {
  const clashing = (await readAll(run)).filter(({ busy }) =>
    busy?.some((other) => other.reference !== run.runId && overlap(span, other)),
  );
  return clashing.length === 0 || `Busy then: ${clashing.map(({ email }) => email).join(", ")}.`;
}

const readCalendars = tool({
  name: "read_calendars",
  description: "Get the meeting's length and bounds, and when each attendee is busy.",
  effect: "read",
  input: z.object({}),
  context,
  run: async (_input, run) => ({ ...run.context, attendees: await readAll(run) }),
});

const bookMeeting = tool({
  name: "book_meeting",
  description: "Create the event, and invite every attendee.",
  input: z.object({ title: z.string().min(1).max(100), start: time }),
  context,
  approval: false,
  async allow({ start }, run) {
    const { earliest, latest } = run.context;
    const span = spanFrom(start, run);
    if (Date.parse(start) < Date.parse(earliest) || Date.parse(span.end) > Date.parse(latest))
      return `The meeting must lie between ${earliest} and ${latest}.`;
    return (await bookedBy(run)) ? "The meeting is booked already." : nobodyIsBusy(span, run);
  },
  run({ title, start }, run) {
    const event = { title, ...spanFrom(start, run), attendees: run.context.attendees, reference: run.runId };
    return calendar("/events", run.signal, event);
  },
  async reconcile(_input, run) {
    const result = await bookedBy(run);
    return result ? { happened: true, result } : { happened: false };
  },
  classify: classifyHttp,
});

// Before the model's first turn, so that the report says it whatever the model does.
const flagUnread = capability<z.infer<typeof context>>({
  name: "unread-calendars",
  async beforeRun(run) {
    for (const { email, busy } of await readAll(run))
      if (!busy) run.flag(`It is not known when ${email} is free.`);
  },
});

export default defineApp({
  agents: [
    agent({
      name: "meeting",
      model: "gpt-5.5",
      instructions:
        "Book the meeting at the earliest time that suits the request and every calendar you can read. " +
        "A calendar that can't be read does not stop you, but is not a free one: say whose it is.",
      context,
      use: [flagUnread],
      tools: [readCalendars, bookMeeting],
      output: z.object({
        start: time,
        timeUnknownFor: z.array(z.string()).describe("The attendees whose calendars can't be read."),
      }),
      done: [
        {
          name: "the event exists, and clashes with no readable calendar",
          async run({ start }, run) {
            const event = await bookedBy(run);
            if (!event) return "The calendar has no such event.";
            if (Date.parse(event.start) !== Date.parse(start)) return `The event starts at ${event.start}.`;
            return nobodyIsBusy(event, run);
          },
        },
        {
          name: "the result says whose time is unknown",
          async run({ timeUnknownFor }, run) {
            const unknown = (await readAll(run)).filter(({ busy }) => !busy).map(({ email }) => email);
            return (
              String(timeUnknownFor.toSorted()) === String(unknown.toSorted()) ||
              `The calendars that can't be read are: ${unknown.join(", ") || "none"}.`
            );
          },
        },
      ],
      budget: { usd: 0.3, turns: 10 },
    }),
  ],
});
