import { z } from "zod";
import { fromNanos } from "../budget/money.ts";
import type { RunState } from "../run/state.ts";
import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import type { Change } from "../storage/store.ts";
import { DAY, HOUR } from "../util/duration.ts";
import { iso } from "../util/text.ts";
import { acceptanceOf } from "./acceptance.ts";
import { effortOf } from "./effort.ts";
import { reportOf } from "./report.ts";

const COUNTERS = [
  "jobs",
  "accepted",
  "exceptions",
  "reviewMs",
  "untimedReviews",
  "waitMs",
  "nanos",
  "unpriced",
] as const;
type Counts = Record<(typeof COUNTERS)[number], number>;

/** Longer than any run is kept, so that a late mark finds its day. */
const KEPT_MS = 400 * DAY;

const figures = z.object({
  jobs: z.number().describe("Runs that ended. A child counts as a part of its parent."),
  accepted: z.number(),
  exceptions: z.number().describe("Jobs that needed a person for more than an approval."),
  reviewMs: z.number().describe("With the assumed time for each review that was not timed."),
  untimedReviews: z.number(),
  waitMs: z.number().describe("Time with an approval or a question open."),
  usd: z.number().describe("Model spend, as far as it is known."),
  unpriced: z.number().describe("Jobs whose cost is unknown."),
  reviewUsd: z.number().nullable().describe("Null unless the app sets a rate."),
  usdPerAccepted: z
    .number()
    .nullable()
    .describe("Null with no accepted job, or with one whose cost is unknown."),
});
export type Figures = z.infer<typeof figures>;

export const metrics = z.object({ total: figures, days: z.array(figures.extend({ day: z.string() })) });

/** Adds an ended job to the figures of the UTC day on which it ended, or with -1 takes it out again. */
export function countJob(state: RunState, sign: 1 | -1 = 1): Change[] {
  const { created, ended, used } = state;
  if (!ended || created.parent) return [];
  const { unplanned, ...effort } = effortOf(state);
  const counts: Counts = {
    ...effort,
    jobs: 1,
    accepted: Number(acceptanceOf(state)?.status === "accepted"),
    exceptions: Number(unplanned > 0 || state.continued.length > 0 || reportOf(state).needsYou.length > 0),
    nanos: used.nanos ?? 0,
    unpriced: Number(used.nanos === null),
  };
  return COUNTERS.filter((name) => counts[name] > 0).map((name) => ({
    op: "add",
    key: keys.figure(created.agent, dayOf(ended.at), name),
    amount: sign * Math.round(counts[name]),
    ttlMs: KEPT_MS,
  }));
}

const dayOf = (time: number): string => iso(time).slice(0, 10);

export async function readMetrics(
  rt: Runtime,
  agents: string[],
  length: number,
): Promise<z.infer<typeof metrics>> {
  const now = rt.now();
  const days = Array.from({ length }, (_, index) => dayOf(now - (length - 1 - index) * DAY));
  const read = await Promise.all(
    agents.map((agent) =>
      rt.store.read({ values: days.flatMap((day) => COUNTERS.map((name) => keys.figure(agent, day, name))) }),
    ),
  );
  const sum = (positions: number[]): Figures => {
    const counts = COUNTERS.map((name, offset) => {
      const values = read.flatMap(({ values }) =>
        positions.map((day) => Number(values[day * COUNTERS.length + offset])),
      );
      return [name, values.reduce((a, b) => a + b, 0)];
    });
    return figuresOf(rt, Object.fromEntries(counts));
  };
  return { total: sum([...days.keys()]), days: days.map((day, index) => ({ day, ...sum([index]) })) };
}

function figuresOf({ app: { review } }: Runtime, { nanos, ...counts }: Counts): Figures {
  const reviewMs = counts.reviewMs + counts.untimedReviews * review.assumed;
  const reviewUsd = review.usdPerHour === undefined ? null : (reviewMs / HOUR) * review.usdPerHour;
  const usd = fromNanos(nanos);
  const isKnown = counts.accepted > 0 && counts.unpriced === 0;
  return {
    ...counts,
    reviewMs,
    usd,
    reviewUsd,
    usdPerAccepted: isKnown ? (usd + (reviewUsd ?? 0)) / counts.accepted : null,
  };
}
