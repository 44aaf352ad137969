import * as fc from "fast-check";
import { type Schedule, schedule } from "./schedule.ts";
import { simulate } from "./simulate.ts";
import { SITUATIONS, type Situation } from "./situations.ts";
import type { Violation } from "./world.ts";

export interface Search {
  /** In how many schedules each situation came about. */
  counts: Map<Situation, number>;
  /** The smallest failing schedule that could be found. */
  failure?: { schedule: Schedule; violations: Violation[] };
}

/** Without bias, since fast-check would otherwise begin with many schedules in which little happens. */
export const schedules = fc.noBias(schedule);

export async function search(seed: number, count: number, onEach = (): void => {}): Promise<Search> {
  const found: Search = { counts: new Map(SITUATIONS.map((situation) => [situation, 0])) };
  const holds = fc.asyncProperty(schedules, async (schedule) => {
    const { reached, violations } = await simulate(schedule);
    if (!found.failure) {
      for (const situation of reached) found.counts.set(situation, (found.counts.get(situation) ?? 0) + 1);
      onEach();
    }
    if (violations.length > 0) found.failure = { schedule, violations };
    return violations.length === 0;
  });
  await fc.assert(holds, { seed, numRuns: count }).catch((error: unknown) => {
    if (!found.failure) throw error;
  });
  return found;
}

export const describeCounts = ({ counts }: Search): string =>
  [...counts].map(([situation, count]) => `${String(count).padStart(7)}  ${situation}`).join("\n");

export const describeViolations = (violations: Violation[]): string =>
  violations.map(({ assertion, detail }) => `Violated "${assertion}": ${detail}`).join("\n");

export function describeFailure({ failure }: Pick<Search, "failure">): string | undefined {
  if (!failure) return undefined;
  const replay = `npm run simulate -- --replay '${JSON.stringify(failure.schedule)}'`;
  return `${describeViolations(failure.violations)}\n\nTo see the history of this schedule:\n${replay}`;
}
