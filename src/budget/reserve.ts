import type { Prompt } from "../run/call-model.ts";
import { LOOK, type Move, NEXT_STEP, stop, type Turn } from "../run/turn.ts";
import { atLimit, limitsOf, outOfTime } from "./ask.ts";
import { formatUsd } from "./money.ts";
import { pursesOf, roomIn, takeFrom, waitForOthers, whenEmpty } from "./purses.ts";
import { planRequest } from "./worst-case.ts";

/** Stores the reservation for one model call. Resolves to a move if the call can't be made now. */
export async function reserveRequest(turn: Turn, prompt: Prompt): Promise<Move | undefined> {
  const { lease } = turn;
  const { turns } = limitsOf(turn);
  if (lease.state.used.turns >= turns) return atLimit(turn, "turns", `It used all ${turns} of budget.turns.`);
  const { overrun } = lease.state;
  if (overrun) {
    return stop(
      `A model call cost ${formatUsd(overrun.usd)}, though its worst case was ${formatUsd(overrun.reserved)}, so the budget can't be kept. Check that the server honours the output cap.`,
    );
  }
  const late = outOfTime(turn);
  if (late) return atLimit(turn, "time", late);

  const purses = pursesOf(turn);
  const { room } = turn;
  const plan = planRequest(turn, prompt, purses);
  if (!plan.fits) {
    if (plan.limit === "usd") return atLimit(turn, "usd", plan.reason);
    return plan.limit === "shared" && room ? whenEmpty(turn, room.purse) : stop(plan.reason);
  }

  const ids = purses.length > 0 ? purses.map(({ id }) => id) : undefined;
  lease.propose(
    { type: "model.requested", ...plan.request, purses: ids },
    { changes: takeFrom(purses, plan.request.usd) },
  );
  // A step's first commit meets a pause by itself. Its later turns must too, since any of them may write.
  const result = await lease.commit({ unlessPaused: turn.did !== undefined });
  if (lease.metPause) return NEXT_STEP;
  if (result === "applied") {
    turn.room = undefined;
    return undefined;
  }
  if (result === "conflict" || !ids) return LOOK;
  if (room) return waitForOthers(turn);
  turn.room = await roomIn(turn.rt, purses);
  return LOOK;
}
