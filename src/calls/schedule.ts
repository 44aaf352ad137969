import pLimit from "p-limit";
import { limitsOf } from "../budget/ask.ts";
import { kitOf } from "../capabilities/kit.ts";
import type { NewEntry, Wait } from "../run/entries.ts";
import { LOOK, type Move, NEXT_STEP, type Turn } from "../run/turn.ts";
import { SECOND } from "../util/duration.ts";
import { execute, proposeIntent } from "./execute.ts";
import { afterHarmlessError, delayedEntry } from "./failure.ts";
import { isUndone, notDoneEntry } from "./finish.ts";
import { reasonIn } from "./gate.ts";
import { callHook, type Judged } from "./invoke.ts";
import { takeRateSlot } from "./rate-limit.ts";
import { type Ahead, review } from "./review.ts";

/** A turn with many writes goes on in a new step, so that its request can end. */
export const LONG_STEP_MS = 10 * SECOND;

/** Runs the next write, or the next group of reads, or says what the turn's calls are waiting for. */
export async function workOnCalls(turn: Turn): Promise<Move> {
  const { rt, lease } = turn;
  if (!(await lease.hold())) return LOOK;
  if (turn.did === "tool calls" && rt.now() - turn.startedAt > LONG_STEP_MS) return NEXT_STEP;

  await turn.secrets.learnAll();
  const { ready, waits } = await reviewCalls(turn);
  if (ready.length > 0) {
    await mapAtMost(rt.parallelReads, await declareCalls(turn, ready), (judged) => execute(turn, judged));
    return LOOK;
  }
  const [wait] = waits.sort((a, b) => a.until - b.until);
  return wait ? { to: "park", wait } : LOOK;
}

/**
 * Goes through the calls in the model's order. Reads next to each other may start together, and a write
 * only once all before it have finished. The calls behind are reviewed too, so that a person is asked
 * about all of them at once.
 */
async function reviewCalls(turn: Turn): Promise<{ ready: Judged[]; waits: Wait[] }> {
  const { state } = turn.lease;
  const ahead: Ahead = { halted: false, callsLeft: limitsOf(turn).toolCalls - state.used.toolCalls };
  const ready: Judged[] = [];
  const waits: Wait[] = [];
  const unfinished = { calls: 0, writes: 0, local: 0 };

  for (const call of state.calls.values()) {
    const tool = kitOf(turn).tools.get(call.tool);
    const read = tool?.effect === "read";
    const mayStart = (read ? unfinished.writes : unfinished.calls) === 0;
    // A call ahead may still write the file that this one names, or load its tool, or approve the plan.
    const dependsOnThem = !call.fixed && (tool?.artifacts || unfinished.local > 0);
    // Without `passedGate`, a turn of n writes would run their rules n² times.
    if (mayStart || !(dependsOnThem || turn.passedGate.has(call))) {
      const standing = await review(turn, call, ahead);
      if (standing.is === "waiting") waits.push(standing.wait);
      if (standing.is === "ready") turn.passedGate.add(call);
      if (standing.is === "ready" && mayStart) ready.push(standing.judged);
    }
    if (call.finished) {
      if (isUndone(turn, call)) ahead.undone ??= call;
      if (call.finished.outcome === "unknown") ahead.halted = true;
    } else {
      if (call.firstStartedAt === undefined) ahead.callsLeft--;
      unfinished.calls++;
      if (!read) unfinished.writes++;
      if (tool?.effect === "local") unfinished.local++;
    }
  }
  return { ready, waits };
}

/** Stores the intents of the calls that pass their last checks. Resolves to those that must now be run. */
export async function declareCalls(turn: Turn, ready: Judged[]): Promise<Judged[]> {
  const { rt, lease } = turn;
  const setbacks = await mapAtMost(rt.parallelReads, ready, (judged) => lastChecks(turn, judged));
  const starting = ready.filter((_, index) => !setbacks[index]);
  for (const setback of setbacks) if (setback) lease.propose(setback);
  if (starting.length === 0) return [];

  for (const judged of starting) proposeIntent(turn, judged);
  if ((await lease.commit()) !== "applied") return [];
  turn.did = "tool calls";
  return starting;
}

async function lastChecks(turn: Turn, judged: Judged): Promise<NewEntry | undefined> {
  const { call, tool } = judged;
  // After a try that may have landed, `recheck` could take that try's own effect for a reason to skip.
  if (tool.recheck && call.uncertainSince === undefined) {
    try {
      const answer = await callHook(turn, judged, tool.recheck);
      if (answer !== true)
        return notDoneEntry(
          call,
          "skipped",
          `Not run: it was checked again and skipped.${reasonIn(turn, answer)}`,
        );
    } catch (error) {
      return afterHarmlessError(turn, call, error);
    }
  }
  const retryAt = await takeRateSlot(turn, judged);
  return retryAt === undefined ? undefined : delayedEntry(call, "its rate limit is reached", retryAt);
}

/** Most turns have fewer calls than the limit, and need no queue. */
function mapAtMost<T>(limit: number, calls: Judged[], work: (judged: Judged) => Promise<T>): Promise<T[]> {
  return calls.length <= limit ? Promise.all(calls.map(work)) : pLimit(limit).map(calls, work);
}
