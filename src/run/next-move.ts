import { atLimit, limitsOf, outOfCalls, outOfTime } from "../budget/ask.ts";
import { workOnCalls } from "../calls/schedule.ts";
import { beforeModelHooks } from "../capabilities/hooks.ts";
import { isCallingOffChildren } from "../children/family.ts";
import { judgeAnswer } from "../done/judge.ts";
import { awaitReviewers } from "../done/review.ts";
import { recallSlackThread } from "../threads/recall.ts";
import { askModel } from "./ask-model.ts";
import type { RunState } from "./state.ts";
import { fail, LOOK, type Move, NEXT_STEP, stop, type Turn } from "./turn.ts";

/** The third turn with nothing new in it is warned about, and the fifth is the last. */
const STALE_TURNS = { warn: 2, stop: 4 };
const MAX_DISCARDED = 3;

/** The agent loop: finish the calls, end if there is reason to, else ask the model. */
export async function nextMove(turn: Turn): Promise<Move> {
  const { state } = turn.lease;
  // A child can be cancelled only once its start is stored.
  if (isCallingOffChildren(state) && (await turn.lease.commit()) !== "applied") return LOOK;
  if (state.unfinishedCalls > 0) return workOnCalls(turn);
  const end = (await awaitReviewers(turn)) ?? reasonToEnd(turn);
  if (end) return end.to === "end" && end.ending.status === "succeeded" ? judgeAnswer(turn, end.ending) : end;
  if (state.outage && state.outage.retryAt > turn.rt.now()) {
    return { to: "park", wait: { for: "model", reason: state.outage.cause, until: state.outage.retryAt } };
  }
  if (turn.did && !mayTakeAnotherTurn(turn)) return NEXT_STEP;
  const recalling = await recallSlackThread(turn);
  if (recalling) return recalling;
  if (await beforeModelHooks(turn)) return LOOK;
  const warning = state.warned ? undefined : warningFor(state);
  if (warning) turn.lease.propose({ type: "model.warned", text: warning });
  return askModel(turn);
}

/** Inngest bills by the step. Results of reads can wait for the next reservation's commit; a write's can't. */
function mayTakeAnotherTurn({ rt, state, startedAt }: Turn): boolean {
  return rt.now() - startedAt < rt.stepMs() && [...state.calls.values()].every(({ write }) => !write);
}

function reasonToEnd(turn: Turn): Move | undefined {
  const { state } = turn.lease;
  if (state.cancelled || state.unwanted) return { to: "end", ending: { status: "cancelled" } };
  for (const { finished, tool, child } of state.calls.values()) {
    if (finished?.outcome === "unknown")
      return fail(
        child
          ? `The child run ${child.runId} ended with a write whose outcome is unknown.`
          : `Nobody said whether ${tool} happened.`,
      );
    if (finished?.outcome !== "over_budget") continue;
    const late = outOfTime(turn);
    if (late) return atLimit(turn, "time", late);
    if (state.used.toolCalls >= limitsOf(turn).toolCalls) return atLimit(turn, "toolCalls", outOfCalls(turn));
  }
  // A message that came during the last reply makes that reply an answer to an older request.
  const { conclusion } = state;
  const isOutdated =
    conclusion?.status === "succeeded"
      ? state.inbox.length > 0
      : conclusion?.lacking && (state.steered || state.unreadEvents.length > 0);
  if (conclusion && !isOutdated) return { to: "end", ending: conclusion };
  if (state.staleTurns >= STALE_TURNS.stop && !state.steered) {
    return stop(`The model went in circles: it kept repeating ${toolsCalled(state)} after a warning.`);
  }
  if (state.discarded.length >= MAX_DISCARDED) {
    if (state.discarded.at(-1) === "empty")
      return fail(`The model gave ${MAX_DISCARDED} replies in a row with nothing in them.`);
    return stop(
      `${MAX_DISCARDED} replies in a row were cut off at the output cap. Raise budget.perStep.outputTokens, or the usd limit that lowered it.`,
    );
  }
  return undefined;
}

function warningFor(state: RunState): string | undefined {
  if (state.discarded.at(-1) === "empty")
    return "Your last reply was empty. Call a tool, or give your answer.";
  if (state.discarded.length > 0) {
    return "Your last reply was cut off at the output limit, so it was discarded and none of its calls ran. Reply again, more briefly.";
  }
  if (state.staleTurns >= STALE_TURNS.warn && !state.steered) {
    return `You are repeating calls to ${toolsCalled(state)} and getting nowhere. Try something else, or give your answer. The run is stopped if this goes on.`;
  }
  return undefined;
}

const toolsCalled = (state: RunState): string =>
  [...new Set([...state.calls.values()].map((call) => call.tool))].join(", ");
