import pLimit from "p-limit";
import { waitFor } from "../approvals/request.ts";
import { type Ahead, review, type Standing } from "../calls/review.ts";
import { SECOND } from "../util/duration.ts";
import { isWithinLimits } from "./limits.ts";
import { inLane, isAbandoned, type Round, waitsFor } from "./round.ts";
import { type Lane, lineOf, type StepCall } from "./state.ts";

/** An item keeps its place through a wait as short as this, so that a rate limit slows the fan-out down. */
export const BRIEF_MS = 30 * SECOND;

/** Notes what a function, a tool call or a question waits for. False if it needs a review. */
export function isResting(round: Round, call: StepCall): boolean {
  const { turn, slots } = round;
  const { approval, retryAt, step } = call;
  const now = turn.rt.now();
  if (approval?.kind === "outcome") for (const above of lineOf(call)) round.stuck.add(above);
  if (call.verdict || isAbandoned(round, call)) return false;
  if (step.held) round.held.push(call);
  else if (approval && now < approval.expiresAt) waitsFor(round, waitFor(turn, approval));
  else if (!approval && call.phase === "ready" && retryAt !== undefined && now < retryAt) {
    if (retryAt - now < BRIEF_MS) slots.hold(call);
    waitsFor(round, { for: "retry", reason: `${call.tool}: ${call.cause}`, until: retryAt });
  } else return false;
  round.idle.set(call, "waiting");
  return true;
}

/** Takes calls through the gate, as far as there are places for them. `room` is how many more may run at once. */
export async function reviewCalls(round: Round, calls: StepCall[], room: number): Promise<void> {
  const { turn, slots } = round;
  const callsAhead = new Map<Lane, number>();
  const chosen: StepCall[] = [];
  let left = room;
  for (const call of calls) {
    const { lane, kind } = call.step;
    if (call.phase === "ready" && !isAbandoned(round, call)) {
      if (left <= 0 || !slots.take(call)) {
        round.idle.set(call, "queued");
        continue;
      }
      const ahead = callsAhead.get(lane) ?? 0;
      if (call.uncertainSince === undefined && !isWithinLimits(round, call, ahead)) continue;
      if (kind === "tool") callsAhead.set(lane, ahead + 1);
      left--;
    }
    chosen.push(call);
  }
  for (const [call, standing] of await reviewAll(round, chosen)) {
    if (standing.is === "ready") round.ready.push(standing.judged);
    if (standing.is === "waiting") waitsFor(round, standing.wait);
    if (standing.is === "asking") turn.lease.record({ type: "step.held", call: call.id });
  }
}

export async function reviewAll(round: Round, calls: StepCall[]): Promise<[StepCall, Standing][]> {
  const { turn } = round;
  const limit = pLimit(turn.rt.parallelReads);
  const reviews = calls.map((call) =>
    limit(async (): Promise<[StepCall, Standing]> => {
      const ahead: Ahead = {
        halted: isAbandoned(round, call),
        callsLeft: Number.POSITIVE_INFINITY,
        // An editor's vote goes with the edit, which a table has no place for.
        gathers:
          call.step.kind === "tool" && !call.editedBy && call.step.within?.step.within?.step.fan?.together,
      };
      return [call, await review(inLane(turn, call.step.lane), call, ahead)];
    }),
  );
  // None may still be adding entries once an error has been dealt with.
  await Promise.allSettled(reviews);
  return Promise.all(reviews);
}
