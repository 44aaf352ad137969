import type { RunState } from "../run/state.ts";
import { LOOK, type Move, stop, type Turn } from "../run/turn.ts";
import { dayOf, roomInDay, takeFromDay, waitForOthers, waitForTomorrow } from "./daily.ts";
import type { Budget } from "./limits.ts";
import { formatUsd } from "./money.ts";
import { planRequest } from "./worst-case.ts";

/** Stores the reservation for one model call. Resolves to a move if the call can't be made now. */
export async function reserveRequest(turn: Turn, instructions: string): Promise<Move | undefined> {
  const { lease, agent } = turn;
  const { budget } = agent;
  if (lease.state.used.turns >= budget.turns)
    return stopAt(lease.state, `It used all ${budget.turns} of budget.turns.`);
  const { overrun } = lease.state;
  if (overrun) {
    return stop(
      `A model call cost ${formatUsd(overrun.usd)}, though its worst case was ${formatUsd(overrun.reserved)}, so the budget can't be kept. Check that the server honours the output cap.`,
    );
  }
  const late = outOfTime(budget, lease.state);
  if (late) return stopAt(lease.state, late);

  const day = dayOf(turn);
  const refusedOnce = turn.dayRoomNanos !== undefined;
  const plan = planRequest(turn, instructions);
  if (!plan.fits) return day && refusedOnce ? waitForTomorrow(turn, day) : stopAt(lease.state, plan.reason);

  const changes = day && takeFromDay(day, plan.request.usd);
  lease.propose({ type: "model.requested", ...plan.request, day: day?.id }, { changes });
  const result = await lease.commit();
  if (result === "applied") return undefined;
  if (result === "conflict" || !day) return LOOK;
  if (refusedOnce) return waitForOthers(turn);
  turn.dayRoomNanos = await roomInDay(turn.rt, day);
  return LOOK;
}

export function outOfTime(budget: Budget, { used }: RunState): string | undefined {
  return used.workMs >= budget.time ? `It used all ${budget.time / 1000}s of budget.time.` : undefined;
}

function stopAt({ outage }: RunState, reason: string): Move {
  return stop(outage ? `${reason} The last model call failed: ${outage.cause}` : reason);
}
