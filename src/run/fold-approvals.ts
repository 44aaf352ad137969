import { isSatisfied } from "../approvals/rule.ts";
import { type Closing, type Entry, type EntryOf, moreBudget } from "./entries.ts";
import { type Approval, type Call, openApprovals, type RunState } from "./state.ts";

type ApprovalEntry = Extract<Entry, { type: `approval.${string}` }>;

export function applyToApproval(state: RunState, entry: ApprovalEntry): void {
  if (entry.type === "approval.requested") {
    open(state, entry);
    return;
  }
  const approval = state.approvals.get(entry.id);
  if (!approval) throw new Error(`The journal has no approval ${entry.id}.`);
  switch (entry.type) {
    case "approval.decided":
      countReview(state, entry);
      if (!approval.closed) applyDecision(state, approval, entry);
      return;
    case "approval.reminded":
      approval.remindAt = undefined;
      return;
    case "approval.escalated":
      approval.approvers = [...approval.approvers, ...(approval.escalation?.approvers ?? [])];
      approval.escalatedTo = approval.escalation?.approvers;
      approval.escalation = undefined;
      return;
    case "approval.closed":
      if (!approval.closed) close(state, approval, entry.how, entry.at);
      state.unannounced.delete(approval);
      return;
  }
}

export function countReview({ reviews }: RunState, { reviewMs }: { reviewMs?: number }): void {
  if (reviewMs === undefined) reviews.untimedReviews++;
  else reviews.reviewMs += reviewMs;
}

function open(state: RunState, entry: EntryOf<"approval.requested">): void {
  const subject = entry.call === undefined ? undefined : state.calls.get(entry.call);
  const rows = (entry.rows ?? []).flatMap((row) => {
    const call = state.calls.get(row.call);
    return call ? [{ call, fixed: row }] : [];
  });
  const asked = subject ? [{ call: subject, fixed: entry }] : rows;
  const approval: Approval = {
    ...entry,
    subject,
    members: asked.map(({ call }) => call),
    unticked: new Map(),
    // An editor's vote goes with the edit.
    votes:
      entry.kind === "action" ? (subject?.votes.filter((name) => entry.approvers.includes(name)) ?? []) : [],
    editedBy: subject?.editedBy,
    why: state.messages.findLast(({ role }) => role === "assistant")?.text || undefined,
  };
  state.approvals.set(entry.id, approval);
  if (entry.kind === "budget") state.budgetAsk = approval;
  for (const { call, fixed } of asked) {
    call.approval = approval;
    call.lastAsked = approval;
    call.fixed = fixed;
    if (call.step) call.step.held = false;
    if (entry.kind === "action") call.votes = approval.votes;
    state.actions.add(call);
  }
}

function applyDecision(state: RunState, approval: Approval, entry: EntryOf<"approval.decided">): void {
  const { by, decision, edit } = entry;
  for (const call of approval.members) call.decisions.push(entry);
  for (const digest of entry.except ?? [])
    if (!approval.unticked.has(digest)) approval.unticked.set(digest, by);
  if (decision === "approve" && !edit) {
    approval.votes.push(by);
    if (!isSatisfied(approval, approval.votes)) return;
  }
  const how = edit && !edit.approved ? "edited" : CLOSINGS[decision];
  close(state, approval, how, entry.at, how === "approved" && !edit ? approval.votes.join(" and ") : by);
  for (const call of approval.members)
    if (!approval.unticked.has(call.fixed?.digest ?? "")) applyToSubject(call, entry, how);
  if (approval.kind === "budget" && how === "approved") {
    const { limit, more } = moreBudget.parse(approval.input);
    state.granted[limit] += more;
    state.budgetAsk = undefined;
  }
}

const CLOSINGS = {
  approve: "approved",
  deny: "denied",
  answer: "answered",
  happened: "happened",
  not_happened: "not_happened",
} as const;

function applyToSubject(call: Call, { by, edit }: EntryOf<"approval.decided">, how: Closing): void {
  if (edit) {
    call.fixed = edit;
    call.editedBy = by;
    call.votes = [by];
  }
  if (how === "approved") call.approved = true;
  if (how === "happened" || how === "not_happened") call.verdict = { happened: how === "happened", by };
}

function close(state: RunState, approval: Approval, how: Closing, at: number, by?: string): void {
  approval.closed = { how, by, at };
  for (const call of approval.members) {
    call.approval = undefined;
    // However the table closes, since a row that is asked about again keeps the table's votes.
    const leftOutBy = approval.unticked.get(call.fixed?.digest ?? "");
    const vote = leftOutBy && call.decisions.findLast((each) => each.by === leftOutBy);
    if (vote) call.decisions.push({ ...vote, decision: "deny", note: undefined });
  }
  state.unannounced.add(approval);
}

/** Closes an approval that nobody decided. */
export function lapse(state: RunState, approval: Approval | undefined, at: number): void {
  if (approval && !approval.closed)
    close(state, approval, at >= approval.expiresAt ? "expired" : "withdrawn", at);
}

export function lapseAll(state: RunState, at: number, kinds?: Approval["kind"][]): void {
  for (const approval of openApprovals(state))
    if (!kinds || kinds.includes(approval.kind)) lapse(state, approval, at);
}
