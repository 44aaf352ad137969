import { limitsOf } from "../../../src/budget/ask.ts";
import { finishedEntry } from "../../../src/calls/finish.ts";
import { review, type Standing } from "../../../src/calls/review.ts";
import type { Wait } from "../../../src/run/entries.ts";
import type { Call } from "../../../src/run/state.ts";
import type { Turn } from "../../../src/run/turn.ts";
import { type PermissionRequest, staysInWorktree } from "./permission.ts";

export const requestIn = (call: Call): PermissionRequest => JSON.parse(call.arguments);

/** Whether a person approved it, and no snapshot can tell what it did. */
export const mayActOutside = (call: Call): boolean => !!call.write && !staysInWorktree(requestIn(call));

/** Takes a request through its rule, its approval and the budget. */
export function reviewRequest(turn: Turn, call: Call): Promise<Standing> {
  return review(turn, call, {
    halted: false,
    callsLeft: limitsOf(turn).toolCalls - turn.state.used.toolCalls,
  });
}

/** Closes what an ended session left under way. It is never allowed again under the same approval. */
export function closeInterrupted({ lease }: Turn): void {
  for (const call of lease.state.calls.values()) {
    if (call.phase !== "running") continue;
    if (mayActOutside(call)) {
      lease.record({
        type: "call.unknown",
        call: call.id,
        cause: "the agent was ended before it reported the result",
      });
    } else
      lease.record(
        finishedEntry(call, "failed", { text: "It was cut short. Look at the files to see how far it got." }),
      );
  }
}

/** Between sessions: what the run must wait for, if anything. An approved request is left for the agent to repeat. */
export async function awaitRequests(turn: Turn): Promise<Wait | undefined> {
  const waits: Wait[] = [];
  for (const call of turn.state.calls.values()) {
    const standing = await reviewRequest(turn, call);
    if (standing.is === "waiting") waits.push(standing.wait);
    if (standing.is === "ready" && call.write)
      turn.lease.propose(finishedEntry(call, "failed", { text: "It was cut short, and did not happen." }));
  }
  return waits.sort((a, b) => a.until - b.until)[0];
}
