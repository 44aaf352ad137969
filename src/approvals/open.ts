import { parseApprovalId } from "../run/ids.ts";
import { type LoadedRun, loadRun } from "../run/load.ts";
import { type Approval, type Call, openApprovals, type RunState } from "../run/state.ts";
import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import { Refusal } from "../util/refusal.ts";
import { iso } from "../util/text.ts";

export interface ApprovalView {
  id: string;
  runId: string;
  agent: string;
  /** "action": may this call run? "outcome": did this write happen? */
  kind: Approval["kind"];
  tool: string;
  input: unknown;
  /** What the tool receives, where its schema transforms `input`. */
  transformed?: unknown;
  /** The run's context, which says whose account the call touches. */
  context: unknown;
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

export interface OpenApproval {
  run: Extract<LoadedRun, { ended: false }>;
  call: Call;
  approval: Approval;
}

export function approvalView(state: RunState, call: Call, approval: Approval): ApprovalView {
  const { id, kind, input, digest, approvers, quorum } = approval;
  const { write, cause = "" } = call;
  return {
    id,
    runId: state.created.runId,
    agent: state.created.agent,
    kind,
    tool: call.tool,
    input,
    transformed: approval.transformed,
    context: state.created.context,
    digest,
    approvers,
    quorum,
    votes: kind === "action" ? call.votes : [],
    requestedAt: iso(approval.at),
    expiresAt: iso(approval.expiresAt),
    unknown:
      kind === "outcome" && write
        ? { cause, operationId: write.operationId, settlesAt: iso(write.settlesAt) }
        : undefined,
  };
}

/** Throws a `Refusal` unless the approval can be decided now. */
export async function findOpenApproval(rt: Runtime, id: string): Promise<OpenApproval> {
  const parsed = parseApprovalId(id);
  const run = parsed && (await loadRun(rt, parsed.runId));
  if (!run || (!run.ended && parsed.number > run.state.approvalsRequested)) {
    throw new Refusal("not_found", "There is no such approval.");
  }
  if (run.ended)
    throw new Refusal("closed", `This approval is closed: its run has ended (${run.view.status}).`);
  const open = openApprovals(run.state).find(({ approval }) => approval.id === id);
  if (!open)
    throw new Refusal("closed", "This approval is closed: it was decided, was withdrawn or has expired.");
  if (rt.now() >= open.approval.expiresAt)
    throw new Refusal("closed", "This approval is closed: it has expired.");
  return { run, ...open };
}

/** The newest run's first, and a run's own in the order in which they were asked. */
export async function listApprovals(
  rt: Runtime,
  { limit, cursor }: { limit: number; cursor?: string },
): Promise<{ items: ApprovalView[]; cursor: string | null }> {
  const last = cursor === undefined ? undefined : parseApprovalId(cursor);
  if (cursor !== undefined && !last)
    throw new Refusal("invalid_request", "cursor: pass the one from the last page.");
  const items = last ? await openIn(rt, last.runId, last.number) : [];
  for (let before = last?.runId; items.length <= limit; ) {
    const runIds = await rt.store.members(keys.asking, { before, limit: limit + 1 - items.length });
    if (runIds.length === 0) return { items, cursor: null };
    items.push(...(await Promise.all(runIds.map((runId) => openIn(rt, runId)))).flat());
    before = runIds.at(-1);
  }
  return { items: items.slice(0, limit), cursor: items[limit - 1]?.id ?? null };
}

async function openIn(rt: Runtime, runId: string, after = 0): Promise<ApprovalView[]> {
  const run = await loadRun(rt, runId);
  if (!run || run.ended) return [];
  const numberOf = ({ id }: Approval): number => parseApprovalId(id)?.number ?? 0;
  return openApprovals(run.state)
    .filter(({ approval }) => approval.expiresAt > rt.now() && numberOf(approval) > after)
    .sort((a, b) => numberOf(a.approval) - numberOf(b.approval))
    .map(({ call, approval }) => approvalView(run.state, call, approval));
}
