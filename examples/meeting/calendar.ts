import { Hono } from "hono";
import { type Served, serveLocally } from "../support/serve.ts";
import type { CalendarEvent, Span } from "./calendar-client.ts";

export interface Calendar extends Served {
  events: CalendarEvent[];
  /** Whose calendars answer 403. */
  unshared: Set<string>;
}

const at = (time: string): string => `2027-03-09T${time}:00Z`;

const BUSY = new Map<string, Span[]>([
  ["design@team.example", [{ start: at("09:00"), end: at("10:30") }]],
  ["product@team.example", [{ start: at("10:45"), end: at("12:00") }]],
  ["counsel@partner.example", [{ start: at("12:00"), end: at("13:00") }]],
]);

/** A meeting for the three people whom the stand-in knows. */
export const MEETING = {
  attendees: [...BUSY.keys()],
  minutes: 45,
  earliest: at("09:00"),
  latest: at("17:00"),
};

/** A stand-in calendar service. Like a real one, it lets anyone be booked twice. */
export async function startCalendar(): Promise<Calendar> {
  const events: CalendarEvent[] = [];
  const unshared = new Set<string>();
  const app = new Hono()
    .get("/calendars/:email/busy", (c) => {
      const email = c.req.param("email");
      const busy = BUSY.get(email);
      if (!busy) return c.text("There is no such calendar.", 404);
      if (unshared.has(email)) return c.text("This calendar is not shared with you.", 403);
      const invited = events.filter(({ attendees }) => attendees.includes(email));
      return c.json([...busy, ...invited.map(({ start, end, reference }) => ({ start, end, reference }))]);
    })
    .get("/events", (c) => c.json(events.filter(({ reference }) => reference === c.req.query("reference"))))
    .post("/events", async (c) => {
      const event = { ...(await c.req.json<Omit<CalendarEvent, "id">>()), id: `EV-${events.length + 1}` };
      events.push(event);
      return c.json(event, 201);
    });
  return { ...(await serveLocally(app)), events, unshared };
}
