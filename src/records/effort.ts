import type { Effort } from "../run/entries.ts";
import type { RunState } from "../run/state.ts";

/** What a run and its children have asked of people. */
export function effortOf({ approvals, reviews, children, ended }: RunState): Effort {
  const effort = { ...reviews, waitMs: 0, unplanned: 0 };
  let waitedUntil = 0;
  for (const { at, kind, closed, expiresAt } of approvals.values()) {
    // Approvals that are open together are one wait.
    const until = Math.min(closed?.at ?? ended?.at ?? at, expiresAt);
    effort.waitMs += Math.max(0, until - Math.max(at, waitedUntil));
    waitedUntil = Math.max(waitedUntil, until);
    if (kind !== "action") effort.unplanned++;
  }
  for (const child of children)
    for (const key of ["reviewMs", "untimedReviews", "waitMs", "unplanned"] as const)
      effort[key] += child.ended?.effort[key] ?? 0;
  return effort;
}
