import { UNATTENDED } from "../approvals/request.ts";
import { finishedEntry } from "../calls/finish.ts";
import { checkArguments, isBarred } from "../calls/gate.ts";
import { resultText } from "../calls/result.ts";
import { describeCall } from "../records/action.ts";
import { effortOf } from "../records/effort.ts";
import { asKept } from "../records/redaction.ts";
import { type Report, reportOf } from "../records/report.ts";
import { appendArrival } from "../run/arrivals.ts";
import type { Changes } from "../run/changes.ts";
import type { EntryOf, NewEntry, Wait } from "../run/entries.ts";
import type { Lease } from "../run/lease.ts";
import type { Call, Child, RunState } from "../run/state.ts";
import { RunEnds, type Turn } from "../run/turn.ts";
import type { Runtime } from "../runtime.ts";
import type { Redact } from "../util/cut.ts";
import { DAY } from "../util/duration.ts";
import { shortDigest } from "../util/hash.ts";
import { shorten } from "../util/text.ts";
import type { StepCall } from "../workflows/state.ts";
import { changedFiles } from "./changed-files.ts";

const MAX_ANSWER_CHARS = 30_000;

export async function awaitChild(turn: Turn, call: Call, child: Child): Promise<NewEntry | Wait> {
  const { agent } = turn;
  const { ended } = child;
  if (ended) {
    if (agent.unattended && ended.reason?.startsWith(UNATTENDED))
      throw new RunEnds({ status: "failed", reason: ended.reason });
    // As for the parent's own unknown write, the model is not asked for more: it could make the write again.
    const outcome =
      ended.report.uncertain.length > 0 ? "unknown" : ended.status === "succeeded" ? "done" : "failed";
    return finishedEntry(call, outcome, {
      text: await checkedText(turn, call, describeEnd(ended, asKept(turn))),
    });
  }
  return waitForChild(turn, child);
}

export const isCallingOffChildren = ({ cancelled, steered, children }: RunState): boolean =>
  (cancelled || steered) && children.some(({ ended }) => !ended);

/** A parent waits even for a child that it cancels: only the child knows what it did and spent. */
export async function waitForChild({ rt, state }: Turn, child: Child): Promise<Wait> {
  if (isCallingOffChildren(state))
    await appendArrival(rt, child.runId, { type: "cancel.requested", gently: !state.cancelled });
  return { for: "child", reason: `The ${child.role} is at work, as ${child.runId}.`, until: rt.now() + DAY };
}

async function checkedText(turn: Turn, call: Call, text: string): Promise<string> {
  const judged = await checkArguments(turn, call);
  return isBarred(judged) ? judged.text : resultText(turn, judged, text);
}

function describeEnd(
  { status, output, reason, report, changes }: EntryOf<"child.ended">,
  redact: Redact,
): string {
  const calls = (list: Report["proposed"]): string =>
    list.map((each) => describeCall(each, 300, redact)).join("; ");
  const files = Object.keys(changes.files ?? {});
  return [
    status === "succeeded"
      ? shorten(output ?? "", MAX_ANSWER_CHARS, redact)
      : `It did not finish (${status}). ${reason ?? ""}`,
    report.done.length > 0 && `[It did: ${shorten(calls(report.done), 5000, redact)}]`,
    report.uncertain.length > 0 &&
      `[It is not known whether it did, so do not repeat: ${shorten(calls(report.uncertain), 5000, redact)}]`,
    files.length > 0 && `[Files changed: ${shorten(files.join(", "), 2000, redact)}]`,
  ]
    .filter(Boolean)
    .join("\n");
}

/** Keeps what a parent knows of its open child's needs up to date. False if the run has changed meanwhile. */
export async function tellNeeds(rt: Runtime, lease: Lease): Promise<boolean> {
  const { created, approvals, children, told = shortDigest([]) } = lease.state;
  if (!created.parent || approvals.size + children.length === 0) return true;
  const needs = reportOf(lease.state).needsYou.filter(({ approvalId }) => approvalId);
  if (shortDigest(needs) === told) return true;
  // A parent that knows of an approval must be able to find it.
  const { added } = lease;
  if ((await lease.commit()) !== "applied" || lease.added > added) return false;
  await appendArrival(rt, created.parent.runId, { type: "child.needs", runId: created.runId, needs });
  lease.record({ type: "parent.told", needs: shortDigest(needs) });
  return true;
}

/** After a run has ended: tells its parent, and cancels any child that it leaves. Safe to repeat. */
export async function tellFamily(rt: Runtime, state: RunState): Promise<void> {
  for (const child of state.children)
    if (!child.ended) await appendArrival(rt, child.runId, { type: "cancel.requested" });
  const { created, ended, used } = state;
  if (!created.parent || !ended) return;
  const { done, uncertain, proposed, needsYou } = reportOf(state, asKept({ rt }));
  const { status, output, result, reason, emptied } = ended;
  const files = changedFiles(state);
  await appendArrival(rt, created.parent.runId, {
    type: "child.ended",
    runId: created.runId,
    status,
    output,
    result,
    reason,
    emptied,
    used,
    chargedNanos: used.nanos === null ? chargedNanosOf(state) : undefined,
    isOnlyOnce: isOnlyOnce(state) || undefined,
    effort: effortOf(state),
    report: { done, uncertain, proposed, needsYou },
    changes: { marks: state.marks, files },
    began: hashesAtStart(state, files),
  });
}

/** What a run has taken from shared budgets. A coding agent that reports no cost is charged its reservation. */
export function chargedNanosOf({ outside, children, used }: RunState): number {
  if (outside) return outside.reportedNanos + outside.keptNanos;
  return (
    used.nanos ??
    children.reduce((sum, { ended }) => sum + (ended?.chargedNanos ?? ended?.used.nanos ?? 0), 0)
  );
}

function isOnlyOnce({ flow, children }: RunState): boolean {
  const usesUp = ({ step, finished }: StepCall): boolean =>
    (step.heard !== undefined && step.used !== false) ||
    (step.claim !== undefined && finished?.outcome === "done");
  return [...(flow?.steps.values() ?? [])].some(usesUp) || children.some(({ ended }) => ended?.isOnlyOnce);
}

function hashesAtStart({ created }: RunState, files: Changes["files"] = {}): EntryOf<"child.ended">["began"] {
  const paths = Object.keys(files).filter((path) => files[path]?.exclusive);
  if (paths.length === 0) return undefined;
  return Object.fromEntries(paths.map((path) => [path, created.changes?.files?.[path]?.sha256 ?? null]));
}
