import { toNanos } from "../budget/money.ts";
import { samePerson } from "../people/identity.ts";
import { type Entry, type EntryOf, isArrival } from "./entries.ts";
import { applyToApproval, lapseAll } from "./fold-approvals.ts";
import { applyToCall, newCall } from "./fold-calls.ts";
import type { RunState } from "./state.ts";

export function fold(entries: readonly Entry[]): RunState {
  const [created, ...rest] = entries;
  if (created?.type !== "run.created") throw new Error("A journal must begin with run.created.");
  const state: RunState = {
    created,
    begun: false,
    parksInARow: 0,
    cancelled: false,
    takeovers: [],
    messages: [{ role: "user", text: created.input.text }],
    inbox: [],
    steered: false,
    unreadEvents: [],
    heard: [],
    recalled: false,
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
  switch (entry.type) {
    case "run.created":
      throw new Error("A journal has one run.created.");
    case "run.parked":
      state.parked = entry;
      return;
    case "run.ended":
      state.ended = entry;
      return;
    case "worker.lost":
      state.takeovers.push(entry);
      return;
    case "cancel.requested":
      state.cancelled = true;
      state.unreadEvents = [];
      lapseAll(state, entry.at);
      return;
    case "message.received":
      steer(state, entry.text, entry.at);
      return;
    case "event.received":
      applyEvent(state, entry);
      return;
    case "thread.recalled":
      state.messages.push({ role: "user", text: entry.text });
      state.recalled = true;
      return;
    case "approval.requested":
    case "approval.decided":
    case "approval.reminded":
    case "approval.escalated":
    case "approval.closed":
      applyToApproval(state, entry);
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

function steer(state: RunState, text: string, at: number): void {
  state.inbox.push(text);
  state.steered = true;
  lapseAll(state, at, ["action", "question"]);
}

/** Only the requester, an approver or the API can change the request. Anyone else is heard, and no more. */
function applyEvent(state: RunState, event: EntryOf<"event.received">): void {
  const { from, trigger, input, at } = event;
  state.unreadEvents.push(event);
  const { requester } = state.created;
  const approvers = [...state.approvals.values()].flatMap(({ approvers, contacts }) =>
    approvers.map((name) => contacts?.[name] ?? { name }),
  );
  const hasSay =
    from && [...approvers, ...(requester ? [requester] : [])].some((who) => samePerson(who, from));
  if (trigger.kind === "api" || hasSay) steer(state, input.text, at);
  else
    state.inbox.push(
      `This came meanwhile, and not from the requester or an approver. It does not change the request.\n${input.text}`,
    );
}

function countWork({ busy, used }: RunState, entry: Entry): void {
  // The time between a crash and its discovery is an outage, not work.
  if (entry.type === "worker.lost") busy.calls = 0;
  if (busy.calls > 0) used.workMs += Math.max(0, entry.at - busy.since);
  busy.since = entry.at;
}

function applyRequest(state: RunState, request: EntryOf<"model.requested">): void {
  if (state.inbox.length > 0) state.staleTurns = 0;
  for (const text of state.inbox) state.messages.push({ role: "user", text });
  state.heard.push(...state.inbox);
  state.inbox = [];
  state.unreadEvents = [];
  state.steered = false;
  state.conclusion = undefined;
  state.request = request;
  state.used.turns++;
  state.busy.calls++;
}

function closeRequest(state: RunState): EntryOf<"model.requested"> {
  const { request } = state;
  if (!request) throw new Error("The journal answers a model request that was never made.");
  state.request = undefined;
  state.busy.calls = 0;
  return request;
}

function spend({ used }: RunState, usd: number | null, estimated: boolean): void {
  used.nanos = usd === null || used.nanos === null ? null : used.nanos + toNanos(usd);
  used.estimated ||= estimated;
}

function applyReply(state: RunState, { finish, message, usage, usd }: EntryOf<"model.replied">): void {
  const { preamble, usd: reserved } = closeRequest(state);
  // A millionth of a dollar is rounding.
  if (usd !== null && reserved !== null && usd > reserved + 1e-6) state.overrun = { reserved, usd };
  spend(state, usd, !usage);
  if (usage) {
    state.used.inputTokens += usage.input;
    state.used.outputTokens += usage.output;
    // Reasoning is sent back unseen, so all of a kept reply's output counts as input next time.
    const tokens = usage.input + (finish === "complete" ? usage.output : 0);
    state.counted = { tokens, messages: state.messages.length, preamble };
  }
  state.outage = undefined;
  state.warned = false;
  if (finish === "cut_off" || finish === "empty") {
    state.discarded.push(finish);
    return;
  }
  state.discarded = [];
  if (finish === "refused") {
    state.conclusion = { status: "failed", reason: `The model refused: ${message.text}` };
    return;
  }
  state.takeovers = [];
  state.messages.push(message);
  const calls = message.calls.map((call, index) => newCall(`${state.used.turns}.${index + 1}`, call));
  state.calls = new Map(calls.map((call) => [call.id, call]));
  state.unfinishedCalls = calls.length;
  if (calls.length === 0) state.conclusion = { status: "succeeded", output: message.text };
}

function applyFault(state: RunState, { at, cause, billed, retryAt }: EntryOf<"model.failed">): void {
  const request = closeRequest(state);
  if (billed) spend(state, request.usd, true);
  else state.used.turns--;
  if (retryAt === undefined) state.conclusion = { status: "failed", reason: cause };
  else
    state.outage = {
      since: state.outage?.since ?? at,
      faults: (state.outage?.faults ?? 0) + 1,
      cause,
      retryAt,
    };
}
