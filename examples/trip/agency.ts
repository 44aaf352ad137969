import { Hono } from "hono";
import { type Served, serveLocally } from "../support/serve.ts";
import type { Booking, Trip } from "./agency-client.ts";

export interface Agency extends Served {
  /** The traveller changes these on the agency's site. */
  dates: { arrive: string; leave: string };
  /** The last closed day of each sight that is shut. */
  closedUntil: Map<string, string>;
  bookings: Booking[];
}

export const TRIP = { trip: "T-1", traveller: "traveller@mail.example" };

const DAY_MS = 86_400_000;
const NIGHT_EUR = 110;
const TICKETS_EUR = new Map([
  ["Maritime Museum", 18],
  ["Cathedral tower", 9],
  ["Botanic garden", 6],
]);

function daysOf({ arrive, leave }: Agency["dates"]): string[] {
  const length = (Date.parse(leave) - Date.parse(arrive)) / DAY_MS + 1;
  return Array.from({ length }, (_, day) =>
    new Date(Date.parse(arrive) + day * DAY_MS).toISOString().slice(0, 10),
  );
}

const hotelEurFor = (dates: Agency["dates"]): number => (daysOf(dates).length - 1) * NIGHT_EUR;

/** A stand-in travel agency with one trip. It checks the price, but would sell a ticket for a closed day. */
export async function startAgency(): Promise<Agency> {
  const dates = { arrive: "2027-05-07", leave: "2027-05-09" };
  const closedUntil = new Map([["Maritime Museum", "2027-05-14"]]);
  const bookings: Booking[] = [];
  const app = new Hono()
    .basePath(`/trips/${TRIP.trip}`)
    .get("/", (c) => {
      const sights = [...TICKETS_EUR].map(([name, ticketEur]) => {
        return {
          name,
          ticketEur,
          openOn: daysOf(dates).filter((day) => day > (closedUntil.get(name) ?? "")),
        };
      });
      const wishes = ["Maritime Museum", "Cathedral tower"];
      return c.json({ ...dates, wishes, hotelEur: hotelEurFor(dates), sights, bookings } satisfies Trip);
    })
    .post("/bookings", async (c) => {
      const booking = { id: `BK-${bookings.length + 1}`, ...(await c.req.json<Omit<Booking, "id">>()) };
      const price = booking.visits.reduce(
        (sum, { sight }) => sum + (TICKETS_EUR.get(sight) ?? 0),
        hotelEurFor(booking),
      );
      if (booking.totalEur !== price) return c.text(`That costs ${price} EUR.`, 422);
      bookings.push(booking);
      return c.json(booking, 201);
    });
  return { ...(await serveLocally(app)), dates, closedUntil, bookings };
}
