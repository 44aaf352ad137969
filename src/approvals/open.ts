import { parseApprovalId } from "../run/ids.ts";
import { type LoadedRun, loadRun } from "../run/load.ts";
import { type Approval, openApprovals } from "../run/state.ts";
import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import { Refusal } from "../util/refusal.ts";
import { type ApprovalView, approvalView, noSuchApproval } from "./view.ts";
import { describeClosing } from "./wording.ts";

export interface OpenApproval {
  run: Extract<LoadedRun, { ended: false }>;
  approval: Approval;
}

/** Throws a `Refusal` unless the approval can be decided now. */
export async function findOpenApproval(rt: Runtime, id: string): Promise<OpenApproval> {
  const parsed = parseApprovalId(id);
  const run = parsed && (await loadRun(rt, parsed.runId));
  if (run?.ended)
    throw new Refusal("closed", `This approval is closed: its run has ended (${run.view.status}).`);
  const approval = run?.state.approvals.get(id);
  if (!run || !approval) throw noSuchApproval();
  const closed = approval.closed ?? (rt.now() >= approval.expiresAt && ({ how: "expired" } as const));
  if (closed) throw new Refusal("closed", `This approval is closed: it ${describeClosing(closed)}.`);
  return { run, approval };
}

/** The newest run's first, and a run's own in the order in which they were asked. */
export async function listApprovals(
  rt: Runtime,
  { limit, cursor }: { limit: number; cursor?: string },
): Promise<{ items: ApprovalView[]; cursor: string | null }> {
  const last = cursor === undefined ? undefined : parseApprovalId(cursor);
  if (cursor !== undefined && !last)
    throw new Refusal("invalid_request", "cursor: pass the one from the last page.");
  const items = last ? await openIn(rt, last.runId, limit + 1, last.number) : [];
  for (let before = last?.runId; items.length <= limit; ) {
    const runIds = await rt.store.members(keys.asking, { before, limit: limit + 1 - items.length });
    if (runIds.length === 0) return { items, cursor: null };
    items.push(...(await Promise.all(runIds.map((runId) => openIn(rt, runId, limit + 1)))).flat());
    before = runIds.at(-1);
  }
  return { items: items.slice(0, limit), cursor: items[limit - 1]?.id ?? null };
}

async function openIn(rt: Runtime, runId: string, most: number, after = 0): Promise<ApprovalView[]> {
  const run = await loadRun(rt, runId);
  if (!run || run.ended) return [];
  const numberOf = ({ id }: Approval): number => parseApprovalId(id)?.number ?? 0;
  return openApprovals(run.state)
    .filter((approval) => approval.expiresAt > rt.now() && numberOf(approval) > after)
    .sort((a, b) => numberOf(a) - numberOf(b))
    .slice(0, most)
    .map((approval) => approvalView(run.state, approval));
}
