import { queueNotices } from "../channels/notices.ts";
import type { Fixed } from "../run/entries.ts";
import { approvalId } from "../run/ids.ts";
import type { Approval, Call } from "../run/state.ts";
import type { Turn } from "../run/turn.ts";
import { keys } from "../storage/keys.ts";
import type { Rule } from "./rule.ts";

/** Opens an approval. Its notices are queued in the same commit, so that none is lost. */
export function requestApproval(
  { rt, lease, runId }: Turn,
  call: Call,
  kind: Approval["kind"],
  { input, transformed, digest }: Fixed,
  { approvers, quorum, expiresInMs }: Rule,
): void {
  const id = approvalId(runId, lease.state.approvalsRequested + 1);
  const { changes, signals } = queueNotices(
    rt,
    approvers.map((to) => ({ id: `${id}:${to}`, kind: "approval", approvalId: id, to })),
  );
  lease.propose(
    {
      type: "approval.requested",
      id,
      call: call.id,
      kind,
      input,
      transformed,
      digest,
      approvers,
      quorum,
      expiresAt: rt.now() + expiresInMs,
    },
    { changes: [...changes, { op: "insert", key: keys.asking, member: runId }], signals },
  );
}
