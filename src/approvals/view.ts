import { type Done, reportOf } from "../records/report.ts";
import { loadWholeState } from "../records/trace.ts";
import type { Preview } from "../run/entry-parts.ts";
import { parseApprovalId } from "../run/ids.ts";
import type { Approval, RunState } from "../run/state.ts";
import type { Runtime } from "../runtime.ts";
import { Refusal } from "../util/refusal.ts";
import { iso } from "../util/text.ts";

export interface ApprovalView {
  id: string;
  runId: string;
  agent: string;
  /** May this call run? Did this write happen? What is the answer? May the run spend more? */
  kind: "action" | "outcome" | "question" | "budget";
  tool: string;
  input: unknown;
  /** What the tool receives, where its schema transforms `input`. */
  transformed?: unknown;
  /** The run's context, which says whose account the call touches. */
  context: unknown;
  preview?: Preview;
  /** Where one decision covers many calls. `input` is then null. */
  rows?: RowView[];
  digest: string;
  approvers: string[];
  quorum: number;
  /** Who has approved so far. */
  votes: string[];
  requestedAt: string;
  expiresAt: string;
  /** For an outcome: why it is unknown, the id to look for, and until when it may still land. */
  unknown?: { cause: string; operationId: string; settlesAt: string };
}

export interface RowView extends Pick<ApprovalView, "input" | "transformed" | "preview" | "digest"> {
  /** The key of the item that makes the call. */
  item: string;
  /** Who has left it out. It is not run, whoever else approves. */
  untickedBy?: string;
}

/** All that a person is shown of an approval, on a page, a card or in a mail. */
export interface Review {
  approval: ApprovalView;
  /** The tool's own. */
  description?: string;
  /** What the model wrote along with the call. */
  why?: string;
  editedBy?: string;
  /** The run's writes so far. */
  done: Done[];
  closed?: Approval["closed"];
}

export function approvalView({ created }: RunState, approval: Approval): ApprovalView {
  const { id, kind, tool, input, transformed, preview, digest, approvers, quorum, votes, subject } = approval;
  const write = kind === "outcome" ? subject?.write : undefined;
  return {
    id,
    runId: created.runId,
    agent: created.agent,
    kind,
    tool,
    input,
    transformed,
    context: created.context,
    preview,
    rows: approval.rows?.map(({ item, input, transformed, preview, digest }) => ({
      item,
      input,
      transformed,
      preview,
      digest,
      untickedBy: approval.unticked.get(digest),
    })),
    digest,
    approvers,
    quorum,
    votes,
    requestedAt: iso(approval.at),
    expiresAt: iso(approval.expiresAt),
    unknown: write && {
      cause: subject?.cause ?? "",
      operationId: write.operationId,
      settlesAt: iso(write.settlesAt),
    },
  };
}

export function reviewOf(rt: Runtime, state: RunState, approval: Approval): Review {
  const expired = rt.now() >= approval.expiresAt ? ({ how: "expired" } as const) : undefined;
  return {
    approval: approvalView(state, approval),
    description:
      approval.members[0] &&
      rt.agents.get(state.created.agent)?.kit.tools.get(approval.tool)?.spec.description,
    why: approval.why,
    editedBy: approval.editedBy,
    done: reportOf(state).done,
    closed: approval.closed ?? expired,
  };
}

/** An approval in any state, also after its run has ended. */
export async function loadApproval(
  rt: Runtime,
  id: string,
): Promise<{ state: RunState; approval: Approval; review: Review }> {
  const runId = parseApprovalId(id)?.runId;
  const state = runId ? await loadWholeState(rt, runId) : undefined;
  const approval = state?.approvals.get(id);
  if (!state || !approval) throw noSuchApproval();
  return { state, approval, review: reviewOf(rt, state, approval) };
}

export const noSuchApproval = (): Refusal => new Refusal("not_found", "There is no such approval.");

/** How an approval closed, as the end of a sentence that begins "It". */
export function describeClosing({ how, by }: NonNullable<Approval["closed"]>): string {
  return {
    approved: `was approved by ${by}`,
    edited: `was changed by ${by}, and has gone to other approvers`,
    denied: `was denied by ${by}`,
    answered: `was answered by ${by}`,
    happened: `happened, says ${by}`,
    not_happened: `did not happen, says ${by}`,
    expired: "has expired",
    withdrawn: "was withdrawn",
  }[how];
}
