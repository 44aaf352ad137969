import { toNanos } from "../budget/money.ts";
import type { Entry, EntryOf } from "../run/entries.ts";
import { newCall } from "../run/fold-calls.ts";
import { applyChanges } from "../run/fold-changes.ts";
import { operationId } from "../run/ids.ts";
import { type Call, type RunState, say } from "../run/state.ts";
import { digestOf } from "../util/hash.ts";
import type { OutsideEvent } from "./entries.ts";

export type OutsideEntry = Extract<Entry, { type: `outside.${string}` }>;

export interface Session extends EntryOf<"outside.started"> {
  /** Null until it reports a cost in dollars. */
  reportedUsd: number | null;
  paused: boolean;
}

export interface OutsideState {
  /** The one that is under way. */
  session?: Session;
  /** What ended sessions have reported, and what stays reserved for those that reported nothing. */
  reportedNanos: number;
  keptNanos: number;
  costIsUnknown: boolean;
  /** How often its process has ended by itself. */
  exits: number;
  events: OutsideEvent[];
  /** `heard` is how many changes to the request had come by then. */
  asked: { key: string; call: Call; heard: number }[];
}

export const isOutside = (entry: Entry): entry is OutsideEntry => entry.type.startsWith("outside.");

export function outsideOf(state: RunState): OutsideState {
  state.outside ??= { reportedNanos: 0, keptNanos: 0, costIsUnknown: false, exits: 0, events: [], asked: [] };
  return state.outside;
}

export function applyOutside(state: RunState, entry: OutsideEntry): void {
  const outside = outsideOf(state);
  switch (entry.type) {
    case "outside.started":
      outside.session = { ...entry, reportedUsd: null, paused: false };
      applyStart(state);
      break;
    case "outside.reported":
      applyEvent(outside, entry.event);
      break;
    case "outside.saved":
      applyChanges(state, entry.changes);
      state.takeovers = [];
      break;
    case "outside.asked":
      applyRequest(state, entry);
      break;
    case "outside.paused":
    case "outside.resumed":
      if (outside.session) outside.session.paused = entry.type === "outside.paused";
      state.busy.calls = Math.max(0, state.busy.calls + (entry.type === "outside.paused" ? -1 : 1));
      break;
    case "outside.working":
      break;
    case "outside.ended":
      applyEnd(state, entry);
      break;
    default:
      entry satisfies never;
  }
  const open = outside.session ? outside.session.reportedUsd : 0;
  state.used.nanos = outside.costIsUnknown || open === null ? null : outside.reportedNanos + toNanos(open);
}

function applyStart(state: RunState): void {
  state.used.turns++;
  state.busy.calls = 1;
  for (const message of state.inbox) say(state, message);
  state.inbox = [];
  state.unreadEvents = [];
  state.steered = false;
  state.conclusion = undefined;
  // It reads the repository.
  applyChanges(state, { marks: { private: true } });
}

function applyEvent({ session, events }: OutsideState, event: OutsideEvent): void {
  if (event.kind !== "usage") events.push(event);
  else if (session && event.cost?.currency === "USD")
    session.reportedUsd = Math.max(session.reportedUsd ?? 0, event.cost.amount);
}

function applyRequest(state: RunState, { call: id, tool, input, key }: EntryOf<"outside.asked">): void {
  for (const each of state.calls.values()) if (each.finished) state.calls.delete(each.id);
  const call = newCall(id, { id, name: tool, arguments: JSON.stringify(input) });
  state.calls.set(id, call);
  state.unfinishedCalls++;
  outsideOf(state).asked.push({ key, call, heard: state.requests.length });
  // By this the tool's `allow` knows an edit, which the agent would not follow.
  applyChanges(state, { state: { [operationId(state.created.runId, id)]: { value: digestOf(input) } } });
}

function applyEnd(state: RunState, { usd, crashed, conclusion }: EntryOf<"outside.ended">): void {
  const outside = outsideOf(state);
  if (usd === null) {
    outside.costIsUnknown = true;
    outside.keptNanos += toNanos(outside.session?.usd ?? 0);
  } else outside.reportedNanos += toNanos(usd);
  if (crashed === "agent") outside.exits++;
  outside.session = undefined;
  state.used.estimated ||= crashed !== undefined;
  state.busy.calls = 0;
  state.conclusion = conclusion;
}
