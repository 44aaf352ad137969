import { NOT_AWAITED } from "../calls/finish.ts";
import type { EntryOf } from "../run/entries.ts";
import { newCall } from "../run/fold-calls.ts";
import type { RunState } from "../run/state.ts";
import type { Flow, StepCall } from "./state.ts";

/** The workflow's own steps that did not happen, and on whose failure no later step rests. */
function stepsToRetake({ log, steps }: Flow): StepCall[] {
  const lastStart = log.findLastIndex(({ type }) => type === "step.started");
  return log.flatMap((entry, index) => {
    const call = steps.get(entry.call);
    if (entry.type !== "call.finished" || !call || call.step.within) return [];
    const { outcome } = entry;
    const hasTimedOut = call.step.kind === "wait" && !call.step.heard;
    const hasHappened = (outcome === "done" && !hasTimedOut) || outcome === "proposed";
    return !hasHappened && (index > lastStart || wasUnread(call, entry)) ? [call] : [];
  });
}

/** Whether the code was never given this result, since it had ended or was halted. */
function wasUnread({ step }: StepCall, { outcome, result }: EntryOf<"call.finished">): boolean {
  if (outcome === "unknown" || outcome === "over_budget" || step.calledOff) return true;
  return outcome === "skipped" && (step.until !== undefined || result.text === NOT_AWAITED);
}

export function whyNotContinued(flow: Flow): string | undefined {
  const anew = "Start a new run, which skips the items whose keys are taken.";
  const items = flow.fans.flatMap(({ step }) => step.items);
  if (flow.fans.some(({ finished }) => finished?.outcome !== "done"))
    return `It ended in the middle of its items. ${anew}`;
  if (
    items.some(
      ({ step, finished }) => finished?.outcome === "unknown" || step.lane.haltedBy?.child?.ended?.emptied,
    )
  )
    return `Its code has gone on without some of its items. ${anew}`;
  const retaken = stepsToRetake(flow);
  const spent = retaken.find(({ child }) => child?.ended?.isOnlyOnce);
  if (spent)
    return `Its step "${spent.tool}" failed after taking an event or an item's key, which it would not get again.`;
  const wrote = retaken.find(({ child }) => {
    const { done = [], uncertain = [] } = child?.ended?.report ?? {};
    return done.length + uncertain.length > 0;
  });
  return wrote && `Its step "${wrote.tool}" failed after a write, which taking it again could repeat.`;
}

/** A step that is taken again is the same call, with the same operation id. It needs its approval anew. */
export function reopenSteps(state: RunState, flow: Flow): void {
  // The latest wait listens first. One that had lost a race would give the event back only after that one's deadline.
  const rank = ({ id, step }: StepCall): number => (step.mailbox ? Number(id) : 0);
  const calls = new Set(stepsToRetake(flow).sort((a, b) => rank(b) - rank(a)));
  flow.log = flow.log.filter(
    ({ type, call }) => type !== "call.finished" || !calls.has(flow.steps.get(call) as StepCall),
  );
  flow.failing = undefined;
  flow.root.haltedBy = undefined;
  for (const old of calls) {
    // A write that a person has confirmed.
    if (old.write && old.finished?.outcome === "done") {
      flow.log.push(old.finished);
      continue;
    }
    const step = { ...old.step, held: false, listening: false, calledOff: undefined };
    const call = Object.assign(newCall(old.id, { id: old.id, name: old.tool, arguments: old.arguments }), {
      step,
    });
    flow.steps.set(call.id, call);
    state.calls.set(call.id, call);
    state.actions.delete(old);
  }
}
