import { describeCall } from "../records/action.ts";
import { digestOf } from "../util/hash.ts";
import { iso } from "../util/text.ts";
import { reopenSteps } from "../workflows/continue.ts";
import type { EntryOf } from "./entries.ts";
import type { RunState } from "./state.ts";

type Continued = EntryOf<"run.continued">;

const CONFIRMED = "It happened, as a person has confirmed. Its result is not known.";

export const writeKey = ({ tool, input }: { tool: string; input: unknown }): string =>
  digestOf([tool, input]);

/** A person has the run go on after its end. It keeps all that it did and spent. */
export function applyContinuation(state: RunState, entry: Continued): void {
  const { reason = "" } = state.ended ?? {};
  const settled = [...settleOwn(state, entry), ...settleChildren(state, entry)];
  for (const limit of ["usd", "turns", "toolCalls", "time"] as const)
    state.granted[limit] += entry.more[limit] ?? 0;
  state.continued.push(entry);
  if (!state.requesters.some(({ name }) => name === entry.by) && entry.note)
    state.requesters.push({ name: entry.by });
  Object.assign(state, {
    ended: undefined,
    conclusion: undefined,
    marked: undefined,
    dismissed: false,
    budgetAsk: undefined,
    outage: undefined,
    overrun: undefined,
    takeovers: [],
    discarded: [],
    staleTurns: 0,
    overflows: 0,
    repairs: 0,
  } satisfies Partial<RunState>);
  state.hooksRun.delete("afterRun");
  if (state.outside) state.outside.exits = 0;
  if (state.flow) {
    state.verdict = undefined;
    reopenSteps(state, state.flow);
    return;
  }

  const own = [...state.actions].flatMap(({ tool, write, finished }) =>
    write && finished?.outcome === "done" ? [{ tool, input: write.input }] : [],
  );
  state.doneBefore = new Set(
    [...own, ...state.children.flatMap(({ ended }) => ended?.report.done ?? [])].map(writeKey),
  );
  const text = [
    `The run had ended: ${reason}`,
    ...settled,
    "A person has let it go on. Do not repeat what is done.",
    entry.note,
  ];
  state.inbox.push({ role: "user", text: text.filter(Boolean).join("\n") });
  if (entry.note) state.requests.push(entry.note);
}

const sentence = (call: Parameters<typeof describeCall>[0], happened: boolean): string =>
  `It is now known that this ${happened ? "happened" : "did not happen"}: ${describeCall(call, 400)}`;

function settleOwn(state: RunState, { outcomes, by, at }: Continued): string[] {
  const said: string[] = [];
  for (const call of new Set([
    ...state.actions,
    ...state.calls.values(),
    ...(state.flow?.steps.values() ?? []),
  ])) {
    const { finished, write, tool } = call;
    if (finished?.outcome !== "unknown") continue;
    const happened = outcomes[write?.operationId ?? ""] === "happened";
    call.uncertainSince = undefined;
    call.finished = happened
      ? { ...finished, at, outcome: "done", confirmedBy: by, result: { text: CONFIRMED } }
      : { ...finished, outcome: "failed" };
    if (write) said.push(sentence({ tool, ...write }, happened));
  }
  return said;
}

function settleChildren({ children }: RunState, { outcomes, by, at }: Continued): string[] {
  return children.flatMap((child) => {
    if (!child.ended) return [];
    const { uncertain, done, needsYou } = child.ended.report;
    const confirmed = uncertain
      .filter(({ operationId }) => outcomes[operationId] === "happened")
      .map(({ cause: _cause, ...write }) => ({
        ...write,
        evidence: CONFIRMED,
        confirmedBy: by,
        approvedBy: [],
        at: iso(at),
      }));
    // Whoever continues the run has seen to what ended it.
    const left = needsYou.filter(({ kind }) => !["outcome", "failed", "stopped", "blocked"].includes(kind));
    const report = { ...child.ended.report, uncertain: [], done: [...done, ...confirmed], needsYou: left };
    child.ended = { ...child.ended, report };
    return uncertain.map((write) => sentence(write, outcomes[write.operationId] === "happened"));
  });
}
