import { Cron } from "croner";
import { SECOND } from "../../util/duration.ts";

/** The times at which a schedule is due. */
export interface Slots {
  /** The first slot after `time`. */
  after(time: number): number | undefined;
  /** The last slot that is not after `time`. */
  latest(time: number): number | undefined;
}

/** Throws if the expression is wrong. Given no function, croner sets no timer and only computes dates. */
export function slotsOf(expression: string, timezone: string): Slots {
  // By croner's default rule, "30 1,13 * * *" would run twice in the hour that the clocks repeat.
  const dates = new Cron(expression, { timezone, mode: "5-or-6-parts", fixedTimeRule: "no-wildcard" });
  if (dates.getOnce()) throw new Error("it is a date.");
  return {
    after: (time) => dates.nextRun(new Date(time))?.getTime(),
    latest: (time) => dates.previousRuns(1, new Date((Math.floor(time / SECOND) + 1) * SECOND))[0]?.getTime(),
  };
}
