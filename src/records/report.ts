import type { z } from "zod";
import { describeNeed } from "../approvals/wording.ts";
import { type Approval, type Call, isUncertain, type RunState } from "../run/state.ts";
import type { Redact } from "../util/cut.ts";
import { iso, shorten } from "../util/text.ts";
import { needsOfFlow, talliesOf } from "../workflows/report.ts";
import type { need } from "./action.ts";
import type { CheckResult, Report } from "./report-schema.ts";

export type { CheckResult, Report };

export type Done = Report["done"][number];

type Need = z.infer<typeof need>;

const EVIDENCE_CHARS = 1000;

/** `redact` is for a report that is quoted in a record, and keeps the evidence from being cut within a match. */
export function reportOf(state: RunState, redact?: Redact): Report {
  const checks = state.checks.map(resultOf);
  const report: Report = {
    done: [],
    uncertain: [],
    proposed: [],
    needsYou: [],
    checks,
    checked: sumUp(checks),
  };
  const tables = new Set<Approval>();
  for (const call of state.actions) {
    const need = needOf(call);
    // A table's rows wait together, and expire together.
    const table =
      call.lastAsked?.rows && (call.approval || call.finished?.outcome === "expired") && call.lastAsked;
    if (need && !(table && tables.has(table))) report.needsYou.push(need);
    if (table) tables.add(table);
    const proposal = call.finished?.proposal;
    if (proposal) report.proposed.push({ tool: call.tool, input: proposal.input, bound: proposal.bound });
    if (!call.write) continue;
    const action = {
      tool: call.tool,
      input: call.write.input,
      bound: call.write.bound,
      operationId: call.write.operationId,
    };
    if (call.finished?.outcome === "done") {
      const { result, confirmedBy = "the tool", at } = call.finished;
      const evidence = shorten(result.text, EVIDENCE_CHARS, redact);
      report.done.push({ ...action, evidence, confirmedBy, approvedBy: call.votes, at: iso(at) });
    } else if (isUncertain(call)) {
      report.uncertain.push({ ...action, cause: call.cause ?? "it was started, and has no outcome yet" });
    }
  }
  for (const { runId, ended, needs = [] } of state.children) {
    report.done.push(...(ended?.report.done ?? []));
    report.uncertain.push(...(ended?.report.uncertain ?? []));
    report.proposed.push(...(ended?.report.proposed ?? []));
    for (const each of ended?.report.needsYou ?? (state.ended ? [] : needs))
      report.needsYou.push({ ...each, message: `${each.message} (child run ${runId})` });
    if (state.ended && !ended) {
      report.needsYou.push({ kind: "outcome", message: `Find out what the child run ${runId} did.` });
    }
  }
  const { ended, parked, budgetAsk, flow } = state;
  for (const message of state.flags) report.needsYou.push({ kind: "flagged", message });
  for (const { tool, blockedBy } of state.calls.values())
    if (blockedBy) report.needsYou.push({ kind: "blocked", message: `${tool}: ${blockedBy}`, tool });
  if (flow?.fans.length) report.items = talliesOf(flow);
  if (flow) report.needsYou.push(...needsOfFlow(flow, ended?.status === "succeeded"));
  if (parked?.for === "code") report.needsYou.push({ kind: "code", message: parked.reason });
  if (budgetAsk && !budgetAsk.closed) report.needsYou.push(needOfApproval(budgetAsk));
  if (parked?.for === "budget") report.needsYou.push({ kind: "budget", message: parked.reason });
  if (ended?.status === "failed" || ended?.status === "stopped") {
    report.needsYou.push({ kind: ended.lacking ? "blocked" : ended.status, message: ended.reason ?? "" });
  }
  return report;
}

function resultOf({ name, problem, at }: RunState["checks"][number]): CheckResult {
  if (at === undefined) return { name, status: "pending" };
  return { name, status: problem ? "failed" : "passed", problem, at: iso(at) };
}

function sumUp(checks: CheckResult[]): string {
  if (checks.every(({ status }) => status === "pending")) return "Nothing was checked.";
  return `Checks passed: ${checks.filter(({ status }) => status === "passed").length} of ${checks.length}.`;
}

function needOfApproval({ id, kind, tool, approvers }: Approval): Need {
  return {
    kind: kind === "action" ? "approval" : kind,
    message: describeNeed(kind, tool, approvers),
    tool,
    approvalId: id,
  };
}

function needOf({ tool, approval, approved, finished, child }: Call): Need | undefined {
  if (child) return undefined;
  if (approval) return needOfApproval(approval);
  if (finished?.outcome === "unknown")
    return { kind: "outcome", message: `Find out whether ${tool} happened.`, tool };
  if (finished?.outcome === "expired") {
    return { kind: "expired", message: `${tool} was not run: its approval expired.`, tool };
  }
  if (finished?.outcome === "no_approver") return { kind: "not_run", message: finished.result.text, tool };
  if (approved && (finished?.outcome === "invalid" || finished?.outcome === "refused")) {
    return { kind: "not_run", message: `${tool} was approved and not run. ${finished.result.text}`, tool };
  }
  return undefined;
}
