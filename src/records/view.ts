import { fromNanos } from "../budget/money.ts";
import type { Ending, Wait } from "../run/entries.ts";
import type { RunState } from "../run/state.ts";
import type { Trigger } from "../triggers/trigger.ts";
import { iso } from "../util/text.ts";
import { type Report, reportOf } from "./report.ts";

export type RunStatus = "queued" | "running" | "waiting" | Ending["status"];

/** A run as the API shows it. */
export interface RunView {
  id: string;
  agent: string;
  status: RunStatus;
  /** The model's answer: text, or JSON that fits the agent's `output`. */
  output: unknown;
  /** Why the run failed or was stopped. */
  reason: string | null;
  waiting: { for: Wait["for"]; reason: string; until: string } | null;
  usage: {
    /** Null if the model's price is unknown. */
    usd: number | null;
    /** Whether `usd` holds the worst case of a call whose usage was never reported. */
    estimated: boolean;
    turns: number;
    toolCalls: number;
    inputTokens: number;
    outputTokens: number;
    workMs: number;
  };
  report: Report;
  /** What its capabilities show, such as `plan`. */
  shown: Record<string, unknown>;
  children: { id: string; role: string; status: RunStatus }[];
  /** How many files it has. */
  artifacts: number;
  trigger: Trigger;
  createdAt: string;
  endedAt: string | null;
}

export function viewOf(state: RunState): RunView {
  const { created, ended, parked } = state;
  const { nanos, ...used } = state.used;
  return {
    id: created.runId,
    agent: created.agent,
    status: ended?.status ?? (parked ? "waiting" : state.begun ? "running" : "queued"),
    output: outputOf(ended),
    reason: ended?.reason ?? null,
    waiting: parked ? { for: parked.for, reason: parked.reason, until: iso(parked.until) } : null,
    usage: { usd: nanos === null ? null : fromNanos(nanos), ...used },
    report: reportOf(state),
    shown: shownOf(state),
    children: state.children.map(({ runId, role, ended }) => ({
      id: runId,
      role,
      status: ended?.status ?? "running",
    })),
    artifacts: state.files.size,
    trigger: created.trigger,
    createdAt: iso(created.at),
    endedAt: ended ? iso(ended.at) : null,
  };
}

export const outputOf = (ending?: Ending): unknown =>
  ending?.result === undefined ? (ending?.output ?? null) : ending.result;

/** A run's output for a person to read. */
export function outputText({ output }: RunView): string {
  if (output === null) return "";
  return typeof output === "string" ? output : JSON.stringify(output, null, 2);
}

export function shownOf({ values }: RunState): Record<string, unknown> {
  return Object.fromEntries([...values].flatMap(([key, { value, shown }]) => (shown ? [[key, value]] : [])));
}
