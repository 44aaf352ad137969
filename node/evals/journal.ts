import { changesWorld } from "../../src/definitions/tool.ts";
import type { Entry, EntryOf } from "../../src/run/entries.ts";
import { apply, fold } from "../../src/run/fold.ts";
import type { Call, RunState } from "../../src/run/state.ts";
import { parseJson } from "../../src/util/json.ts";

/** A call that is over, in a recorded run or in a replay. */
export interface PastCall {
  agent: string;
  call: Call;
  finished: EntryOf<"call.finished">;
  /** The exact arguments before any edit, if it got as far as a person, a proposal or a write. */
  attempted?: unknown;
  /** Whether it changed the world, or in the mode "suggest" would have. */
  wrote: boolean;
  /** The exact arguments of that. */
  written?: unknown;
  wasAsked: boolean;
}

/** Folds a journal, and shows each entry with the state that it met. */
export function walk(entries: readonly Entry[], visit: (entry: Entry, before: RunState) => void): RunState {
  const state = fold(entries.slice(0, 1));
  for (const entry of entries.slice(1)) {
    visit(entry, state);
    apply(state, entry);
  }
  return state;
}

/** The calls of a run and its children, in the order in which they ended. */
export function pastCalls(journals: readonly Entry[][]): PastCall[] {
  return journals.flatMap(callsOf).sort((a, b) => a.finished.at - b.finished.at);
}

function callsOf(entries: readonly Entry[]): PastCall[] {
  const calls: PastCall[] = [];
  const asked = new Map<string, unknown>();
  walk(entries, (entry, { calls: open, created }) => {
    if (entry.type === "approval.requested" && entry.kind === "action") {
      for (const { call = "", input } of entry.rows ?? [entry]) if (!asked.has(call)) asked.set(call, input);
    }
    const call = entry.type === "call.finished" && open.get(entry.call);
    if (!call || call.finished) return;
    const written = (call.write ?? entry.proposal)?.input;
    calls.push({
      agent: created.agent,
      call,
      finished: entry,
      attempted: asked.get(call.id) ?? written,
      wrote: entry.outcome === "proposed" || (entry.outcome === "done" && changesWorld(call.effect)),
      written,
      wasAsked: asked.has(call.id),
    });
  });
  return calls;
}

/** As the model or the workflow gave them. */
export function argumentsOf(call: Call): unknown {
  try {
    return parseJson(call.arguments.trim() || "{}");
  } catch {
    return call.arguments;
  }
}

/** The keys of the fan-out items that a workflow's step is within. */
export function itemOf(call: Call): string | undefined {
  const names: string[] = [];
  for (let above = call.step?.within; above; above = above.step.within) names.unshift(above.step.name);
  return names.join("/") || undefined;
}
