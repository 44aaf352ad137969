import type { EntryOf, Used } from "../run/entries.ts";
import type { Call, Child } from "../run/state.ts";

/** A workflow run's steps. Those that are unfinished are also the run's `calls`. */
export interface Flow {
  steps: Map<string, StepCall>;
  /** Starts and ends, in the order in which the code must meet them. */
  log: (EntryOf<"step.started"> | EntryOf<"call.finished">)[];
  root: Lane;
  fans: StepCall[];
  /** The last item to have taken each key. */
  claimed: Map<string, StepCall>;
  /** How many decisions and events have come. */
  news: number;
  code: string;
  returned?: boolean;
  failing?: string;
}

/** The workflow's own steps, or one item's. Each lane has the limits on turns, calls and time to itself. */
export interface Lane {
  used: Pick<Used, "turns" | "toolCalls" | "workMs">;
  children: Child[];
  /** The steps in it and below it that could write. */
  acts: StepCall[];
  /** A step after which its code may not go on: its outcome is unknown, or it was over a limit. */
  haltedBy?: StepCall;
}

export interface Step extends Omit<EntryOf<"step.started">, "within"> {
  within?: StepCall;
  /** For an item, its own. */
  lane: Lane;
  /** A fan-out's items, and how many of the steps directly within it are unfinished. */
  items: StepCall[];
  open: number;
  /** An item's place in its fan-out. */
  position: number;
  runningSince?: number;
  held?: boolean;
  listening?: boolean;
  heard?: EntryOf<"step.heard">;
  used?: EntryOf<"step.weighed">["used"];
  calledOff?: EntryOf<"step.called_off">["how"];
}

export type StepCall = Call & { step: Step };

export const newLane = (): Lane => ({ used: { turns: 0, toolCalls: 0, workMs: 0 }, children: [], acts: [] });

export const newFlow = (code: string): Flow => ({
  steps: new Map(),
  log: [],
  root: newLane(),
  fans: [],
  claimed: new Map(),
  news: 0,
  code,
});

/** The step itself, and all that it is within, from the inside out. */
export function lineOf(call: StepCall): StepCall[] {
  const line = [call];
  for (let above = call.step.within; above; above = above.step.within) line.push(above);
  return line;
}
