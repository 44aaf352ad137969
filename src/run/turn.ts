import type { ReadyAgent, Runtime } from "../runtime.ts";
import type { Ending, EntryOf, Wait } from "./entries.ts";
import type { Lease } from "./lease.ts";
import type { Call } from "./state.ts";

/** What the parts of one step share. */
export interface Turn {
  rt: Runtime;
  lease: Lease;
  runId: string;
  agent: ReadyAgent;
  /** The run's context, parsed by the agent's schema. */
  context: unknown;
  created: EntryOf<"run.created">;
  startedAt: number;
  /** What this step has done last, if anything. */
  did?: "model call" | "tool calls";
  /** Calls that could run but for those ahead of them. */
  passedGate: WeakSet<Call>;
  /** What is left of the daily budget, once it has refused a reservation in this step. */
  dayRoomNanos?: number;
}

/** What a run does next. */
export type Move =
  /** The state has changed: look at it again. */
  | { to: "look" }
  /** Go on in a new step. */
  | { to: "step" }
  | { to: "park"; wait: Wait }
  | { to: "end"; ending: Ending };

export const LOOK: Move = { to: "look" };
export const NEXT_STEP: Move = { to: "step" };

export const stop = (reason: string): Move => ({ to: "end", ending: { status: "stopped", reason } });
export const fail = (reason: string): Move => ({ to: "end", ending: { status: "failed", reason } });
