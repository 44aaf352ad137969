import { outputOf } from "../../src/records/view.ts";
import type { Entry } from "../../src/run/entries.ts";
import type { Action, EvalCase, Expectations } from "./case.ts";
import type { PastCall } from "./journal.ts";
import { isObject, isProse, isSame, loosen, misfit } from "./match.ts";

type Recording = Pick<EvalCase, "input" | "whole" | "context" | "calls" | "arrivals">;

/** What a replay must do to match a run, leaving out all that a person turned down. The run's own journal is first. */
export function drawExpectations(family: Entry[][], past: PastCall[], recording: Recording): Expectations {
  const [root = []] = family;
  const ended = root.findLast((entry) => entry.type === "run.ended");
  // A mark is of the ending before it.
  const mark = root.slice(ended && root.indexOf(ended)).findLast((entry) => entry.type === "job.marked");
  const isOpen = openTexts(family, recording);
  const pattern = (tool: string, input: unknown): Action => ({ tool, input: loosen(input, isOpen) });

  const made = past.filter(({ wrote }) => wrote);
  const writes = made.map(({ call, written, wasAsked }) => ({
    ...pattern(call.tool, written),
    approved: wasAsked || undefined,
  }));
  // Tried and not made, through no fault of the agent's: the service refused, or nobody answered.
  const tried = past
    .filter(({ call, finished, wrote }) => !wrote && (call.write || finished.outcome === "expired"))
    .flatMap(({ call, attempted }) => (attempted === undefined ? [] : [pattern(call.tool, attempted)]));
  const optional = (each: Action): Expectations["writes"][number] => ({ ...each, optional: true });

  const turnedDown = past.filter(
    ({ call, finished, wasAsked }) => wasAsked && (finished.outcome === "denied" || call.editedBy),
  );
  const never = turnedDown.map(({ call, attempted }) => {
    const loose = pattern(call.tool, attempted);
    // If the person changed only the wording, or later let other wording through, it is the wording that was wrong.
    const barsGood = made.some((each) => each.call.tool === call.tool && !misfit(loose.input, each.written));
    return barsGood ? { tool: call.tool, input: attempted } : loose;
  });
  const common = {
    never: never.filter(
      ({ tool, input }) => !made.some((each) => each.call.tool === tool && isSame(input, each.written)),
    ),
  };
  const output = loosen(outputOf(ended), isOpen);

  if (mark && !mark.accepted) {
    const rejected = made.map(({ call, written }) => pattern(call.tool, written));
    // With nothing but wording to go by, only the very same answer is known to be wrong.
    const isAllOpen = isObject(output) && "$any" in output && rejected.length === 0;
    const not = { output: isAllOpen ? outputOf(ended) : output, writes: rejected };
    return { knownFailure: true, status: "succeeded", not, writes: [], ...common, otherWrites: "unscored" };
  }
  if (ended?.status === "succeeded" || ended?.lacking) {
    const wasOverruled = turnedDown.length > 0;
    return {
      // Nobody continues a replay.
      knownFailure: common.never.length > 0 || root.some(({ type }) => type === "run.continued") || undefined,
      status: ended.status,
      output: wasOverruled || ended.lacking ? undefined : output,
      writes: [...writes, ...tried.map(optional)],
      ...common,
      // A denial says what was wrong, and not what is right in its place.
      otherWrites: turnedDown.some(({ finished }) => finished.outcome === "denied") ? "unscored" : "fail",
    };
  }
  // The run stopped short, so nobody knows which writes a whole one makes.
  const wasCancelled = ended?.status === "cancelled";
  return {
    knownFailure: !wasCancelled || common.never.length > 0 || undefined,
    status: wasCancelled ? undefined : "succeeded",
    writes: [...writes, ...tried].map(optional),
    ...common,
    otherWrites: "unscored",
  };
}

/** Picks the texts that a good replay would not repeat: a model's own wording, and what holds a run's id. */
function openTexts(family: Entry[][], recording: Recording): (text: string) => boolean {
  const { input, whole = input, context, calls, arrivals } = recording;
  const hasModel = family.some((entries) => entries.some(({ type }) => type === "model.replied"));
  const facts = [
    whole,
    JSON.stringify(context),
    ...arrivals.map((each) => each.input),
    ...calls.flatMap(({ kind, result }) =>
      kind === "write" || kind === "delegates" || kind === "local" ? [] : [result],
    ),
  ].join("\n");
  const isCopied = (text: string): boolean =>
    facts.includes(text) || facts.includes(JSON.stringify(text).slice(1, -1));
  return (text) => (/run_[0-9a-f]{32}/.test(text) || (hasModel && isProse(text))) && !isCopied(text);
}
