import type { Judged } from "../calls/invoke.ts";
import type { Wait } from "../run/entries.ts";
import type { RunState } from "../run/state.ts";
import type { Turn } from "../run/turn.ts";
import type { Program } from "./program.ts";
import type { Slots } from "./slots.ts";
import type { Flow, Lane, StepCall } from "./state.ts";

/** One look at a workflow's unfinished steps. */
export interface Round {
  turn: Turn;
  flow: Flow;
  /** Absent once the run is only settling what it has begun. */
  program?: Program;
  slots: Slots;
  /** Calls that can start. */
  ready: Judged[];
  /** The earliest of what the steps wait for. */
  wait?: Wait;
  held: StepCall[];
  /** Steps that nothing could be done for: they wait for something, or for a place. */
  idle: Map<StepCall, "waiting" | "queued">;
  /** Items that have no step open, and wait for one that is not their own. */
  borrowing: StepCall[];
  /** Items that wait for a person to find out whether a write happened. */
  stuck: Set<StepCall>;
}

export function flowOf({ flow }: RunState): Flow {
  if (!flow) throw new Error("This is not a workflow's run.");
  return flow;
}

export function waitsFor(round: Round, wait: Wait): void {
  if (!round.wait || wait.until < round.wait.until) round.wait = wait;
}

/** The turn, with the limits of one lane. */
export const inLane = (turn: Turn, lane: Lane): Turn => Object.assign(Object.create(turn), { lane });

/** Whether no code will ever read the step's result. It is then not begun, and what is begun is settled. */
export function isAbandoned({ program }: Round, call: StepCall): boolean {
  if (!program) return true;
  for (let each: StepCall | undefined = call; each; each = each.step.within) {
    const { kind, lane, within } = each.step;
    if (kind === "item" || each.finished) continue;
    if (lane.haltedBy || program.strandOf(within?.id)?.outcome) return true;
  }
  return false;
}
