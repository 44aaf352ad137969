import { describe, expect, it } from "vitest";
import { HOUR, MINUTE, SECOND } from "../../src/util/duration.ts";
import { type CallPlan, type Fault, REQUEST_FAULTS, type Schedule, STORAGE_FAULTS } from "./schedule.ts";
import { describeFailure } from "./search.ts";
import { simulate } from "./simulate.ts";
import type { Situation } from "./situations.ts";

const call = (tool: string, amount: number): CallPlan => ({
  tool,
  amount,
  tries: [],
  rechecks: [],
  failedLookUps: 0,
  answers: [],
});

/** One run with calls of every effect and an approval, on a day with little more room than one request. */
const withFault = (fault: Fault, sweepEveryMs: number): Schedule => ({
  seed: 1,
  shape: "an agent",
  startsBeforeMidnightMs: 12 * HOUR,
  hostSkewsMs: [0, 0],
  sweepEveryMs,
  wakesComeTwice: false,
  unticksSecondRows: false,
  budget: { usd: 1, turns: 30, toolCalls: 100, time: "15m", ask: false, usdPerDay: 0.04 },
  events: [
    {
      via: "webhook",
      afterMs: 0,
      redeliveredAfterMs: [],
      turns: [
        [call("read", 1), call("write_reconcile", 1)],
        [call("idempotent", 1), call("write", 50)],
      ],
      replies: [],
      payloadsAfterMs: [],
      verdicts: [],
      interruptions: [],
    },
  ],
  faults: [fault],
});

/** Resolves to how many times the run came to the place. */
async function strikeEachTime(fault: Omit<Fault, "nth">, sweepEveryMs: number): Promise<number> {
  for (let nth = 0; ; nth++) {
    const schedule = withFault({ ...fault, nth } as Fault, sweepEveryMs);
    const { reached, violations } = await simulate(schedule);
    if (violations.length > 0) expect.fail(describeFailure({ failure: { schedule, violations } }));
    if (!reached.has(`${fault.place}: ${fault.kind}` as Situation)) return nth;
  }
}

// Random schedules reach a given moment only now and then. This leaves none out.
describe("one fault at every moment of a run, with a scripted model", () => {
  it.each([
    ...STORAGE_FAULTS.map((kind) => ["commit", kind] as const),
    ...REQUEST_FAULTS.map((kind) => ["tool", kind] as const),
    ...REQUEST_FAULTS.map((kind) => ["model", kind] as const),
  ])("%s: %s", async (place, kind) => {
    // The first is taken over meanwhile. The second is left alone for longer than commit ids are kept.
    expect(await strikeEachTime({ place, kind, ms: 70 * SECOND }, 2 * SECOND)).toBeGreaterThan(2);
    expect(await strikeEachTime({ place, kind, ms: 6 * MINUTE }, 10 * MINUTE)).toBeGreaterThan(2);
  });
});
