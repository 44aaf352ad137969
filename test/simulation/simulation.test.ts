import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { SABOTAGES } from "./sabotage.ts";
import type { Schedule } from "./schedule.ts";
import { describeCounts, describeFailure, schedules, search } from "./search.ts";
import { simulate } from "./simulate.ts";

const SEED = 1;
const COUNT = 500;

const sample = (numRuns: number): Promise<Schedule[]> => fc.sample(schedules, { seed: SEED, numRuns });

async function historyOf(schedule: Schedule): Promise<string> {
  const history: string[] = [];
  await simulate(schedule, { history });
  return history.join("\n");
}

describe("the run code, with a scripted model and simulated faults", () => {
  it("keeps its promises, in schedules that reach every situation", async () => {
    const found = await search(SEED, COUNT);
    if (found.failure) expect.fail(describeFailure(found));
    console.log(`Of ${COUNT} schedules, these reached each situation:\n${describeCounts(found)}`);
    expect([...found.counts].filter(([, count]) => count === 0)).toEqual([]);
  }, 240_000);

  it("has the same history for the same seed, and another for another", async () => {
    for (const schedule of await sample(20)) {
      const history = await historyOf(schedule);
      expect(await historyOf({ ...schedule, seed: schedule.seed + 1 })).not.toBe(history);
      expect(await historyOf(schedule)).toBe(history);
    }
  });
});

describe("the simulation", () => {
  const all = sample(COUNT);

  it.each(SABOTAGES)("notices when $breaks is broken: $trips", async ({ sabotage, trips, given }) => {
    for (const each of await all) {
      const schedule: Schedule = { ...each, shape: "an agent", ...given };
      const { violations } = await simulate(schedule, { sabotage });
      if (!violations.some(({ assertion }) => assertion === trips)) continue;
      // The sabotage did it, and not the schedule.
      expect((await simulate(schedule)).violations).toEqual([]);
      return;
    }
    expect.unreachable("No schedule tripped the assertion.");
  });
});
