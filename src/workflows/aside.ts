import type { Entry } from "../run/entries.ts";
import type { RunState } from "../run/state.ts";

/**
 * Whether an arrival bears on none of a workflow's unsaved entries, and means the same before them as after.
 * `state` has those entries applied.
 */
export function isAside(state: RunState, arrival: Entry, unsaved: readonly Entry[]): boolean {
  if (!state.flow) return false;
  switch (arrival.type) {
    case "child.needs":
      return true;
    case "child.ended":
      return Object.keys(arrival.changes.files ?? {}).length === 0;
    case "step.heard":
      return !unsaved.some((entry) => entry.type === "call.finished" && entry.call === arrival.call);
    case "approval.decided": {
      const approval = state.approvals.get(arrival.id);
      // More budget bears on every step.
      if (!approval || approval.closed || approval.kind === "budget") return false;
      const calls = new Set<unknown>(approval.members.map(({ id }) => id));
      return !unsaved.some(
        (entry) => ("id" in entry && entry.id === approval.id) || ("call" in entry && calls.has(entry.call)),
      );
    }
    default:
      return false;
  }
}
