import { agent, classifyHttp, defineApp, type RunInfo, tool, webhook } from "belay-agents";
import { z } from "zod";
import { agency, type Purchase, type Trip, type Visit } from "./agency-client.ts";

// The dates are not here: a context is fixed for a run, and the traveller can change them.
const context = z.object({ trip: z.string(), traveller: z.email() });
type Run = Pick<RunInfo<z.infer<typeof context>>, "context" | "signal">;

const visits = z.array(z.object({ sight: z.string(), date: z.iso.date() }));
const inWords = (plan: Visit[]): string =>
  plan
    .map(({ sight, date }) => `${date}: ${sight}`)
    .sort()
    .join("; ");

const pathOf = ({ context }: Run): string => `/trips/${encodeURIComponent(context.trip)}`;
const getTrip = (run: Run): Promise<Trip> => agency(pathOf(run), run.signal);

function fits({ arrive, leave, visits }: Purchase, trip: Trip): true | string {
  if (arrive !== trip.arrive || leave !== trip.leave)
    return `The trip is from ${trip.arrive} to ${trip.leave}.`;
  const closed = visits.filter(
    ({ sight, date }) => !trip.sights.some(({ name, openOn }) => name === sight && openOn.includes(date)),
  );
  if (closed.length > 0) return `Not open: ${inWords(closed)}.`;
  const missed = trip.sights.find(
    ({ name, openOn }) =>
      trip.wishes.includes(name) && openOn.length > 0 && !visits.some(({ sight }) => sight === name),
  );
  if (missed) return `The traveller wishes to see ${missed.name}, which is open.`;
  const wanted = Math.min(trip.wishes.length, trip.sights.filter(({ openOn }) => openOn.length > 0).length);
  return (
    new Set(visits.map(({ sight }) => sight)).size >= wanted ||
    "Put another sight in place of the closed one."
  );
}

async function canBuy(purchase: Purchase, run: Run): Promise<true | string> {
  const trip = await getTrip(run);
  return trip.bookings.length > 0 ? "The trip is booked already." : fits(purchase, trip);
}

const readTrip = tool({
  name: "read_trip",
  description: "Get the trip's current dates and wishes, the hotel's price, and the sights' open days.",
  effect: "read",
  input: z.object({}),
  context,
  run: (_input, run) => getTrip(run),
  classify: classifyHttp,
});

const buy = tool({
  name: "buy",
  description: "Buy the hotel stay and a ticket for each visit. The agency refuses a wrong total.",
  input: z.object({ arrive: z.iso.date(), leave: z.iso.date(), visits, totalEur: z.number().positive() }),
  context,
  allow: canBuy,
  approval: (_input, { context }) => ({ approvers: [{ email: context.traveller }], expiresIn: "1d" }),
  preview: ({ arrive, leave, visits, totalEur }) =>
    `${totalEur} EUR, ${arrive} to ${leave}. ${inWords(visits)}`,
  // The dates may have changed, or a sight closed, while the approval waited.
  recheck: canBuy,
  run: (purchase, run) =>
    agency(`${pathOf(run)}/bookings`, run.signal, { ...purchase, reference: run.operationId }),
  async reconcile(_input, run) {
    const result = (await getTrip(run)).bookings.find(({ reference }) => reference === run.operationId);
    return result ? { happened: true, result } : { happened: false };
  },
  classify: classifyHttp,
});

export default defineApp({
  agents: [
    agent({
      name: "trip",
      model: "gpt-5.5",
      instructions:
        "Plan the trip and buy it: the traveller is asked first. Visit every wish that is open, and put " +
        "another sight in place of one that is not. When the traveller writes again, read the trip again.",
      context,
      tools: [readTrip, buy],
      output: z.object({ visits, leftOut: z.array(z.string()).describe("The wishes that are not visited.") }),
      done: [
        {
          name: "the agency has one booking of this plan, for the current dates",
          async run({ visits }, run) {
            const trip = await getTrip(run);
            const [booking, another] = trip.bookings;
            if (!booking || another) return `The agency has ${trip.bookings.length} bookings.`;
            if (inWords(visits) !== inWords(booking.visits)) return `Booked: ${inWords(booking.visits)}.`;
            return fits(booking, trip);
          },
        },
        {
          name: "the result names each wish that was left out",
          async run({ visits, leftOut }, run) {
            const { wishes } = await getTrip(run);
            const missed = wishes.filter((wish) => !visits.some(({ sight }) => sight === wish));
            return (
              String(leftOut.toSorted()) === String(missed.sort()) ||
              `Left out: ${missed.join(", ") || "none"}.`
            );
          },
        },
      ],
      on: [
        webhook({
          name: "agency",
          sender: "standard",
          secret: process.env.AGENCY_SECRET,
          payload: context.extend({ message: z.string() }),
          context: ({ trip, traveller }) => ({ trip, traveller }),
          // A later event joins the open run. One from its requester withdraws the open approval.
          thread: ({ trip }) => trip,
          requester: ({ traveller }) => ({ email: traveller }),
        }),
      ],
      budget: { usd: 0.5, turns: 15 },
    }),
  ],
});
