import type { Prompt } from "../run/call-model.ts";
import { LOOK, type Move, stop, type Turn } from "../run/turn.ts";
import { atLimit, limitsOf, outOfTime } from "./ask.ts";
import { dayOf, roomInDay, takeFromDay, waitForOthers, waitForTomorrow } from "./daily.ts";
import { formatUsd } from "./money.ts";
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

  const day = dayOf(turn);
  const refusedOnce = turn.dayRoomNanos !== undefined;
  const plan = planRequest(turn, prompt);
  if (!plan.fits) {
    if (plan.limit === "usd") return atLimit(turn, "usd", plan.reason);
    return day && refusedOnce ? waitForTomorrow(turn, day) : stop(plan.reason);
  }

  const changes = day && takeFromDay(day, plan.request.usd);
  lease.propose({ type: "model.requested", ...plan.request, day: day?.id }, { changes });
  const result = await lease.commit();
  if (result === "applied") return undefined;
  if (result === "conflict" || !day) return LOOK;
  if (refusedOnce) return waitForOthers(turn);
  turn.dayRoomNanos = await roomInDay(turn.rt, day);
  return LOOK;
}
