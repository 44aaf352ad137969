import type { EntryOf } from "./entries.ts";
import { applyChanges } from "./fold-changes.ts";
import type { RunState } from "./state.ts";

export function applyReviewer(state: RunState, started: EntryOf<"child.started">): void {
  const child = { ...started };
  state.children.push(child);
  state.reviewers.push(child);
}

export function applyVerdict(state: RunState, verdict: EntryOf<"answer.judged">): void {
  const { checks, feedback, marks, ms, at } = verdict;
  state.verdict = verdict;
  // A deploy may have changed the list since the run began.
  if (checks) state.checks = checks.map((check) => ({ ...check, at }));
  state.used.workMs += ms;
  state.takeovers = [];
  applyChanges(state, { marks });
  if (!feedback) return;
  state.repairs++;
  state.inbox.push({ role: "user", text: feedback });
}

/** The model works on, and could undo what has passed. A changed request gets its repairs anew. */
export function reopenChecks(state: RunState): void {
  if (state.steered) state.repairs = 0;
  state.reviewers = [];
  if (!state.verdict) return;
  state.verdict = undefined;
  state.checks = state.checks.map((check) => (check.problem ? check : { name: check.name }));
}
