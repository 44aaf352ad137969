import { approvalNotices, cardRefresh } from "../channels/routes.ts";
import type { EntryOf, Wait } from "../run/entries.ts";
import type { Fixed } from "../run/entry-parts.ts";
import { approvalId } from "../run/ids.ts";
import type { Lease } from "../run/lease.ts";
import type { Approval } from "../run/state.ts";
import { RunEnds, type Scope, type Turn } from "../run/turn.ts";
import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import { readRule, type Terms } from "./rule.ts";
import { describeNeed } from "./wording.ts";

export const UNATTENDED = "The agent is unattended, and would have had to wait";

type Subject = Pick<EntryOf<"approval.requested">, "kind" | "tool" | "call" | "preview" | "rows"> & {
  fixed: Fixed;
};

/** Throws a `SetupError` if the rule is wrong, or leaves nobody to ask. */
export const termsOf = ({ rt, state }: Scope, rule: unknown): Terms | null =>
  readRule(rule, { app: rt.app, now: rt.now(), requesters: state.requesters });

/** Opens an approval. Its notices are queued in the same commit, so that none is lost. */
export function requestApproval(
  { rt, lease, runId, agent }: Turn,
  { fixed, ...subject }: Subject,
  terms: Terms,
): void {
  if (agent.unattended) {
    throw new RunEnds({
      status: "failed",
      reason: `${UNATTENDED}: ${describeNeed(subject.kind, subject.tool, terms.approvers)}`,
    });
  }
  const id = approvalId(runId, lease.state.approvals.size + 1);
  const { input, transformed, files, bound, digest } = fixed;
  const { changes, signals } = approvalNotices(rt, lease.state, { id, ...terms }, "new", terms.approvers);
  lease.propose(
    { type: "approval.requested", id, ...subject, input, transformed, files, bound, digest, ...terms },
    { changes: [...changes, { op: "insert", key: keys.asking, member: runId }], signals },
  );
}

/** Escalates and reminds when it is time, and says until when an open approval needs no further look. */
export function waitFor({ rt, lease }: Turn, approval: Approval): Wait {
  const { id, kind, tool, escalation, remindAt } = approval;
  const now = rt.now();
  if (remindAt !== undefined && now >= remindAt) {
    const undecided = approval.approvers.filter((name) => !approval.votes.includes(name));
    lease.propose(
      { type: "approval.reminded", id },
      approvalNotices(rt, lease.state, approval, "reminder", undecided),
    );
  }
  if (escalation && now >= escalation.at) {
    lease.propose(
      { type: "approval.escalated", id },
      approvalNotices(rt, lease.state, approval, "escalation", escalation.approvers),
    );
  }
  const until = Math.min(
    approval.expiresAt,
    approval.remindAt ?? Number.POSITIVE_INFINITY,
    approval.escalation?.at ?? Number.POSITIVE_INFINITY,
  );
  return {
    for: kind === "outcome" ? "outcome" : "approval",
    reason: describeNeed(kind, tool, approval.approvers),
    until,
  };
}

/** Notes each approval that has closed, however it did, and has its cards rewritten. */
export function announceClosed(rt: Runtime, lease: Lease): void {
  for (const { id, closed } of [...lease.state.unannounced]) {
    if (closed)
      lease.propose({ type: "approval.closed", id, how: closed.how, by: closed.by }, cardRefresh(rt, id));
  }
}
