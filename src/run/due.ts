import type { Signal } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import type { Change } from "../storage/store.ts";
import { MINUTE, SECOND } from "../util/duration.ts";
import { createdAt } from "./ids.ts";

export interface RunRef {
  runId: string;
  agent: string;
}

/** How long a wake event gets to do its work before the sweep sends another. */
export const WAKE_PATIENCE_MS = 10 * SECOND;

/** A later deadline gets its wake from one of the engine's next two sweeps, so that a long wait holds nothing there. */
export const WAKE_HORIZON_MS = 25 * MINUTE;

// The agent is in the member so that the sweep can wake a run without reading it.
const member = ({ runId, agent }: RunRef): string => `${runId}:${agent}`;

export function parseDueMember(text: string): RunRef {
  const [runId = "", agent = ""] = text.split(":");
  return { runId, agent };
}

export const dueAt = (run: RunRef, at: number): Change => ({
  op: "schedule",
  key: keys.dueRuns,
  member: member(run),
  at,
});

export const neverDue = (run: RunRef): Change => ({ op: "remove", key: keys.dueRuns, member: member(run) });

/** A throttle counts every start, so this id changes only as the run's age doubles, from ten minutes on. */
export function firstWakeId(runId: string, now: number): string {
  return `${runId}:start:${Math.floor(Math.log2(1 + Math.max(0, now - createdAt(runId)) / (10 * MINUTE)))}`;
}

export const firstWake = ({ runId, agent }: RunRef, now: number): Signal => ({
  kind: "run",
  runId,
  agent,
  first: true,
  dedupeId: firstWakeId(runId, now),
});
