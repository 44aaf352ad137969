import { z } from "zod";
import { done } from "../records/action.ts";
import { reportOf } from "../records/report.ts";
import { loadWholeState } from "../records/trace.ts";
import { approvalKind, closing } from "../run/entries.ts";
import { preview } from "../run/entry-parts.ts";
import { parseApprovalId } from "../run/ids.ts";
import type { Approval, RunState } from "../run/state.ts";
import type { Runtime } from "../runtime.ts";
import { Refusal } from "../util/refusal.ts";
import { iso } from "../util/text.ts";

const shownCall = z.object({
  input: z.unknown(),
  transformed: z
    .unknown()
    .optional()
    .describe("What the tool receives, where its schema transforms `input`."),
  preview: preview.optional(),
  digest: z.string(),
});

export const shownRow = shownCall.extend({
  item: z.string().describe("The key of the item that makes the call."),
  untickedBy: z.string().optional().describe("Who has left it out. It is not run, whoever else approves."),
});
export type RowView = z.infer<typeof shownRow>;

export const shownApproval = z.object({
  id: z.string(),
  runId: z.string(),
  agent: z.string(),
  workflow: z.literal(true).optional().describe("Set if `agent` names a workflow."),
  kind: approvalKind,
  tool: z.string(),
  ...shownCall.shape,
  context: z.unknown().describe("The run's context, which says whose account the call touches."),
  rows: z.array(shownRow).optional().describe("Where one decision covers many calls. `input` is then null."),
  approvers: z.array(z.string()),
  quorum: z.number(),
  votes: z.array(z.string()).describe("Who has approved so far."),
  requestedAt: z.string(),
  expiresAt: z.string(),
  unknown: z
    .object({ cause: z.string(), operationId: z.string(), settlesAt: z.string() })
    .optional()
    .describe("For an outcome: why it is unknown, the id to look for, and until when it may still land."),
});
export type ApprovalView = z.infer<typeof shownApproval>;

/** All that a person is shown of an approval, on a page, a card or in a mail. */
export const approvalReview = z.object({
  approval: shownApproval,
  description: z.string().optional().describe("The tool's own."),
  why: z.string().optional().describe("What the model wrote along with the call."),
  editedBy: z.string().optional(),
  done: z.array(done).describe("The run's writes so far."),
  closed: z.object({ how: closing, by: z.string().optional(), at: z.number().optional() }).optional(),
});
export type Review = z.infer<typeof approvalReview>;

export function approvalView({ created }: RunState, approval: Approval): ApprovalView {
  const { id, kind, tool, input, transformed, preview, digest, approvers, quorum, votes, subject } = approval;
  const write = kind === "outcome" ? subject?.write : undefined;
  return {
    id,
    runId: created.runId,
    agent: created.agent,
    workflow: created.code === undefined ? undefined : true,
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
    votes: [...votes],
    requestedAt: iso(approval.at),
    expiresAt: iso(approval.expiresAt),
    unknown: write && {
      cause: subject?.cause ?? "",
      operationId: write.operationId,
      settlesAt: iso(write.settlesAt),
    },
  };
}

function reviewOf(rt: Runtime, state: RunState, approval: Approval): Review {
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
