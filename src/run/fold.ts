import { applyOutside, isOutside, type OutsideEntry } from "../outside/fold.ts";
import { type Identity, samePerson } from "../people/identity.ts";
import { shorten } from "../util/text.ts";
import { applyToFlow } from "../workflows/fold.ts";
import { newFlow } from "../workflows/state.ts";
import { type Entry, type EntryOf, isArrival } from "./entries.ts";
import { applyToApproval, countReview, lapseAll } from "./fold-approvals.ts";
import { applyToCall } from "./fold-calls.ts";
import { applyChanges, applyChildEnd, applyChildNeeds, chargeGrant } from "./fold-changes.ts";
import { applyContinuation } from "./fold-continued.ts";
import { applyVerdict } from "./fold-done.ts";
import { applyCompaction, applyFault, applyReply, applyRequest } from "./fold-model.ts";
import { type RunState, type Said, say } from "./state.ts";

const MAX_INBOX_CHARS = 100_000;
const CROWDED_CHARS = 300;

export function fold(entries: readonly Entry[]): RunState {
  const [created, ...rest] = entries;
  if (created?.type !== "run.created") throw new Error("A journal must begin with run.created.");
  const state: RunState = {
    created,
    flow: created.code === undefined ? undefined : newFlow(created.code),
    begun: false,
    parksInARow: 0,
    continued: [],
    doneBefore: created.parent?.doneBefore && new Set(created.parent.doneBefore),
    dismissed: false,
    reviews: { reviewMs: 0, untimedReviews: 0 },
    cancelled: false,
    takeovers: [],
    messages: [],
    mediaBytes: 0,
    replies: 0,
    inbox: [],
    steered: false,
    unreadEvents: [],
    heard: [],
    requests: [],
    requesters: [...(created.requester ? [created.requester] : []), ...(created.parent?.steerers ?? [])],
    origins: created.slack ? [created.slack] : [],
    fallbackUntil: 0,
    failedSummaries: [],
    justCompacted: false,
    overflows: 0,
    overflowedAt: new Map(),
    values: new Map(),
    valuesVersion: 0,
    files: new Map(),
    notes: [],
    flags: new Set(),
    marks: {},
    hooksRun: new Set(),
    children: [],
    reviewers: [],

    checks: (created.checks ?? []).map((name) => ({ name })),
    repairs: 0,
    discarded: [],
    warned: false,
    calls: new Map(),
    unfinishedCalls: 0,
    actions: new Set(),
    approvals: new Map(),
    unannounced: new Set(),
    granted: { usd: 0, turns: 0, toolCalls: 0, time: 0 },
    fingerprints: new Set(),
    staleTurns: 0,
    used: { nanos: 0, estimated: false, turns: 0, toolCalls: 0, inputTokens: 0, outputTokens: 0, workMs: 0 },
    busy: { calls: 0, since: created.at },
  };
  say(state, { role: "user", text: created.input.text, attached: created.changes?.media });
  applyChanges(state, created.changes);
  if (created.earlier) {
    const text = `For background, this is what earlier runs in the same thread did. Do not do it again.\n\n${created.earlier.join("\n\n")}`;
    state.messages.push({ role: "user", text });
  }
  for (const entry of rest) apply(state, entry);
  return state;
}

/** Changes `state` in place, so that an entry costs the same however long the run is. */
export function apply(state: RunState, entry: Entry): void {
  state.parked = undefined;
  if (!isArrival(entry)) {
    state.begun = true;
    state.parksInARow = entry.type === "run.parked" ? state.parksInARow + 1 : 0;
    countWork(state, entry);
  }
  if (isOutside(entry)) applyOutside(state, entry);
  else applyToRun(state, entry);
  if (state.flow) applyToFlow(state, state.flow, entry);
}

function applyToRun(state: RunState, entry: Exclude<Entry, OutsideEntry>): void {
  switch (entry.type) {
    case "step.started":
    case "step.held":
    case "step.listening":
    case "step.heard":
    case "step.weighed":
    case "step.called_off":
    case "workflow.revised":
    case "workflow.returned":
    case "workflow.failing":
      return;
    case "run.created":
      throw new Error("A journal has one run.created.");
    case "run.parked":
      state.parked = entry;
      return;
    case "run.ended":
      state.ended = entry;
      for (const child of state.children) if (!child.ended) chargeGrant(state, child);
      return;
    case "run.continued":
      applyContinuation(state, entry);
      return;
    case "job.marked":
      state.marked = entry;
      state.dismissed = true;
      countReview(state, entry);
      return;
    case "job.dismissed":
      state.dismissed = true;
      return;
    case "worker.lost":
      state.takeovers.push(entry);
      return;
    case "cancel.requested":
      if (entry.gently) {
        state.unwanted = true;
        state.steered = true;
        lapseAll(state, entry.at, ["action", "question"]);
        return;
      }
      state.cancelled = true;
      state.unreadEvents = [];
      lapseAll(state, entry.at);
      return;
    case "message.received":
      steer(state, { role: "user", text: entry.text }, { name: entry.by }, entry.at);
      return;
    case "event.received":
      applyEvent(state, entry);
      return;
    case "thread.recalled":
      state.messages.push({ role: "user", text: entry.text });
      state.recalled = entry.text;
      return;
    case "approval.requested":
    case "approval.decided":
    case "approval.reminded":
    case "approval.escalated":
    case "approval.closed":
      applyToApproval(state, entry);
      return;
    case "hook.ran":
      state.hooksRun.add(entry.hook);
      applyChanges(state, entry.changes);
      if (entry.text) state.inbox.push({ role: "user", text: entry.text, attached: entry.changes?.media });
      return;
    case "run.marked":
      applyChanges(state, entry);
      return;
    case "context.compacted":
      applyCompaction(state, entry);
      return;
    case "child.ended":
      applyChildEnd(state, entry);
      return;
    case "approval.undelivered":
      state.flags.add(
        `The mail to ${entry.person} was refused, so they may not know that they are asked. Check the address.`,
      );
      return;
    case "child.needs":
      applyChildNeeds(state, entry);
      return;
    case "parent.told":
      state.told = entry.needs;
      return;
    case "answer.judged":
      applyVerdict(state, entry);
      return;
    case "model.warned":
      state.messages.push({ role: "user", text: entry.text });
      state.warned = true;
      return;
    case "model.requested":
      applyRequest(state, entry);
      return;
    case "model.replied":
      applyReply(state, entry);
      return;
    case "model.failed":
      applyFault(state, entry);
      return;
    default:
      applyToCall(state, entry);
  }
}

function steer(state: RunState, message: Said, by: Identity, at: number): void {
  if (!state.requesters.some((each) => samePerson(each, by))) state.requesters.push(by);
  state.inbox.push(message);
  state.heard.push(message.text);
  state.requests.push(message.text);
  state.steered = true;
  lapseAll(state, at, ["action", "question"]);
}

/** Only the requester, an approver or the API can change the request. Anyone else is heard, and no more. */
function applyEvent(state: RunState, event: EntryOf<"event.received">): void {
  const { from, trigger, input, changes, at } = event;
  state.unreadEvents.push(event);
  // A workflow can't be steered, so the event is left to start the thread's next run.
  if (state.flow) return;
  const { requester } = state.created;
  const approvers = [...state.approvals.values()].flatMap(({ approvers, contacts }) =>
    approvers.map((name) => contacts?.[name] ?? { name }),
  );
  const hasSay =
    from && [...approvers, ...(requester ? [requester] : [])].some((who) => samePerson(who, from));
  const message: Said = { role: "user", text: input.text, attached: changes?.media };
  applyChanges(state, changes);
  if (event.slack) state.origins.push(event.slack);
  if (trigger.kind === "api" || hasSay) {
    steer(state, message, from ?? {}, at);
    return;
  }
  state.heard.push(input.text);
  // A busy thread must not fill the window of a run that waits for days.
  const isCrowded = state.inbox.reduce((sum, { text }) => sum + text.length, 0) > MAX_INBOX_CHARS;
  state.inbox.push({
    ...message,
    text: `This came meanwhile, and not from the requester or an approver. It does not change the request.\n${isCrowded ? shorten(input.text, CROWDED_CHARS) : input.text}`,
  });
}

function countWork({ busy, used }: RunState, entry: Entry): void {
  // The time between a crash and its discovery is an outage, not work.
  if (entry.type === "worker.lost") busy.calls = 0;
  if (busy.calls > 0) used.workMs += Math.max(0, entry.at - busy.since);
  busy.since = entry.at;
}
