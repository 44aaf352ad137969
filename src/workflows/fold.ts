import type { Entry, EntryOf } from "../run/entries.ts";
import { newCall } from "../run/fold-calls.ts";
import { applyChanges } from "../run/fold-changes.ts";
import type { RunState } from "../run/state.ts";
import { type Flow, lineOf, newLane, type Step, type StepCall } from "./state.ts";

/** What an entry means for a workflow's steps, after it has been applied to the run and its calls. */
export function applyToFlow(state: RunState, flow: Flow, entry: Entry): void {
  if (entry.type === "approval.decided" || entry.type === "step.heard") flow.news++;
  if (entry.type === "step.started") addStep(state, flow, entry);
  else if (entry.type === "workflow.revised") flow.code = entry.code;
  else if (entry.type === "workflow.returned") flow.returned = true;
  else if (entry.type === "workflow.failing") flow.failing = entry.reason;
  else if (entry.type === "step.weighed") {
    const wait = flow.steps.get(entry.call);
    if (wait) wait.step.used = entry.used;
  } else if (entry.type === "worker.lost")
    for (const { step } of flow.steps.values()) step.runningSince = undefined;
  else if ("call" in entry && entry.call && state.calls.has(entry.call)) {
    const call = flow.steps.get(entry.call);
    if (call) applyToStep(state, flow, call, entry);
  }
}

function addStep(state: RunState, flow: Flow, entry: EntryOf<"step.started">): void {
  const { call: id, kind, name } = entry;
  const within = entry.within === undefined ? undefined : flow.steps.get(entry.within);
  const lane = kind === "item" ? newLane() : (within?.step.lane ?? flow.root);
  const position = within?.step.items.length ?? 0;
  const step: Step = Object.assign({ lane, items: [], open: 0, position }, entry, { within });
  const call = Object.assign(newCall(id, { id, name, arguments: entry.arguments ?? "" }), { step });
  flow.steps.set(id, call);
  flow.log.push(entry);
  state.calls.set(id, call);
  if (within) within.step.open++;
  if (kind === "item") within?.step.items.push(call);
  if (entry.claim) flow.claimed.set(entry.claim.key, call);
  if (kind === "each") flow.fans.push(call);
  if (kind !== "tool" && kind !== "agent") return;
  for (const above of lineOf(call)) if (above.step.kind === "item") above.step.lane.acts.push(call);
}

function applyToStep(state: RunState, flow: Flow, call: StepCall, entry: Entry): void {
  const { step } = call;
  step.held = entry.type === "step.held";
  if (step.runningSince !== undefined && call.phase !== "running") {
    step.lane.used.workMs += Math.max(0, entry.at - step.runningSince);
    step.runningSince = undefined;
  }
  switch (entry.type) {
    case "call.started":
      step.runningSince = entry.at;
      return;
    case "child.started":
      if (call.child) step.lane.children.push(call.child);
      return;
    case "step.listening":
      step.listening = true;
      return;
    case "step.called_off":
      step.calledOff = entry.how;
      return;
    case "step.heard":
      step.heard = entry;
      applyChanges(state, entry);
      return;
    case "call.finished":
      flow.log.push(entry);
      state.calls.delete(call.id);
      if (step.within) step.within.step.open--;
      if (entry.outcome === "unknown" || entry.outcome === "over_budget") step.lane.haltedBy ??= call;
  }
}
