import type { AssistantMessage } from "../model/model.ts";
import type { Entry, EntryOf } from "./entries.ts";
import { lapse } from "./fold-approvals.ts";
import { applyChanges } from "./fold-changes.ts";
import { applyReviewer } from "./fold-done.ts";
import { type Call, type RunState, say } from "./state.ts";

type CallEntry = Extract<Entry, { type: `call.${string}` | "child.started" }>;

export function newCall(id: string, proposed: AssistantMessage["calls"][number]): Call {
  return {
    id,
    providerId: proposed.id,
    tool: proposed.name,
    arguments: proposed.arguments,
    phase: "ready",
    votes: [],
    approved: false,
    decisions: [],
    delays: 0,
    failures: 0,
    timesCleared: 0,
  };
}

export function applyToCall(state: RunState, entry: CallEntry): void {
  if (entry.type === "child.started" && entry.call === undefined) {
    applyReviewer(state, entry);
    return;
  }
  const call = state.calls.get(entry.call ?? "");
  // A late reply can arrive after its call was settled in another way.
  if (!call || call.finished) return;

  call.blockedBy = entry.type === "call.delayed" && entry.needsPerson ? entry.cause : undefined;
  switch (entry.type) {
    case "call.landed":
      call.verdict = { happened: true, by: "a late reply", result: entry.result };
      lapse(state, call.approval, entry.at);
      return;
    case "call.started":
      applyStart(state, call, entry);
      return;
    case "child.started":
      setPhase(state, call, "ready");
      call.child = { ...entry };
      state.children.push(call.child);
      return;
    case "call.delayed":
      if (call.phase === "running") setPhase(state, call, "ready");
      if (entry.mayHaveLanded) call.uncertainSince ??= call.firstStartedAt;
      call.retryAt = entry.retryAt;
      call.delays++;
      if (entry.counts) call.failures++;
      // For an unknown write, the cause that matters is why it is unknown.
      if (call.phase !== "unknown") call.cause = entry.cause;
      return;
    case "call.unknown":
      setPhase(state, call, "unknown");
      call.uncertainSince ??= entry.at;
      call.cause = entry.cause;
      lapse(state, call.approval, entry.at);
      resetTries(call);
      return;
    case "call.cleared":
      setPhase(state, call, "ready");
      call.uncertainSince = undefined;
      call.verdict = undefined;
      call.timesCleared++;
      resetTries(call);
      return;
    case "call.finished":
      applyFinish(state, call, entry);
      return;
    default:
      entry satisfies never;
  }
}

function setPhase({ busy }: RunState, call: Call, phase: Call["phase"]): void {
  busy.calls = Math.max(0, busy.calls + Number(phase === "running") - Number(call.phase === "running"));
  call.phase = phase;
}

function resetTries(call: Call): void {
  call.retryAt = undefined;
  call.delays = 0;
  call.failures = 0;
}

function applyStart(
  state: RunState,
  call: Call,
  { at, effect, write, marks }: EntryOf<"call.started">,
): void {
  applyChanges(state, { marks });
  setPhase(state, call, "running");
  if (call.firstStartedAt === undefined && call.step?.kind !== "run") {
    state.used.toolCalls++;
    if (call.step) call.step.lane.used.toolCalls++;
  }
  call.firstStartedAt ??= at;
  call.effect = effect;
  call.retryAt = undefined;
  if (!write) return;
  call.write = write;
  call.fixed = write;
  state.actions.add(call);
}

function applyFinish(state: RunState, call: Call, entry: EntryOf<"call.finished">): void {
  const { fingerprint } = entry;
  setPhase(state, call, "finished");
  lapse(state, call.approval, entry.at);
  call.finished = { ...entry, repeated: state.fingerprints.has(fingerprint) };
  state.fingerprints.add(fingerprint);
  applyChanges(state, entry.changes);
  if (entry.outcome === "proposed" || entry.outcome === "no_approver") state.actions.add(call);
  state.takeovers = [];
  if (call.step || --state.unfinishedCalls > 0) return;

  // Results enter the transcript together and in the model's order, however they came in.
  const calls = [...state.calls.values()];
  for (const { providerId, finished } of calls) {
    say(state, {
      role: "tool",
      attached: finished?.changes?.media,
      callId: providerId,
      text: `${finished?.preface ?? ""}${finished?.result.text}`,
    });
  }
  state.staleTurns = calls.every((each) => each.finished?.repeated) ? state.staleTurns + 1 : 0;
}
