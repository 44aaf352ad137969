import { atLimit, limitsOf, outOfCalls, outOfTime } from "../budget/ask.ts";
import { finishedEntry } from "../calls/finish.ts";
import type { RunLimit } from "../run/entries.ts";
import { inLane, type Round, waitsFor } from "./round.ts";
import type { StepCall } from "./state.ts";

/** Whether a step that has not begun is within its lane's time, and its calls if it is one. */
export function isWithinLimits(round: Round, call: StepCall, callsAhead = 0): boolean {
  const { kind, lane } = call.step;
  const turn = inLane(round.turn, lane);
  const late = outOfTime(turn);
  const needsCall = kind === "tool" && call.firstStartedAt === undefined;
  if (late) reachLimit(round, call, "time", late);
  else if (!needsCall || lane.used.toolCalls + callsAhead < limitsOf(turn).toolCalls) return true;
  // The calls ahead may not start, and what a child holds may come back.
  else if (callsAhead === 0 && lane.children.every(({ ended }) => ended))
    reachLimit(round, call, "toolCalls", outOfCalls(turn));
  return false;
}

/** Asks for more where the run is set to, and else ends the step. An item's own limits are not asked about. */
export function reachLimit(round: Round, call: StepCall, limit: RunLimit, reason: string): void {
  const { turn, flow } = round;
  const { lane } = call.step;
  const move = limit === "usd" || lane === flow.root ? atLimit(inLane(turn, lane), limit, reason) : undefined;
  if (move?.to === "park") waitsFor(round, move.wait);
  else if (move?.to !== "look") {
    const text = (move?.to === "end" && move.ending.reason) || reason;
    turn.lease.propose({ ...finishedEntry(call, "over_budget", { text }), limit });
  }
}
