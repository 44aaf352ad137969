import { judgeAnswer } from "../done/judge.ts";
import { asKept } from "../records/redaction.ts";
import { reportOf } from "../records/report.ts";
import type { Ending } from "../run/entries.ts";
import { fail, type Move, type Turn } from "../run/turn.ts";
import { byteLength, describeError, MB } from "../util/text.ts";
import type { Round } from "./round.ts";
import { fromJsonText, toJsonText } from "./values.ts";

const MAX_OUTPUT_BYTES = MB;

/** How a workflow's run ends, once all of its steps have. */
export async function conclude({ turn, flow, program }: Round): Promise<Move> {
  const { state, secrets } = turn;
  if (state.cancelled || state.unwanted) return { to: "end", ending: { status: "cancelled" } };
  if (flow.failing) return fail(flow.failing);
  const [unknown] = reportOf(state).uncertain;
  if (unknown) return fail(`Nobody said whether ${unknown.tool} happened.`);

  // An item at its own limit fails alone, but the money is the run's.
  const overBudget = [...flow.steps.values()].filter(({ finished }) => finished?.outcome === "over_budget");
  const halt = flow.root.haltedBy ?? overBudget.find(({ child }) => child?.ended?.emptied);
  if (halt) {
    const emptied = halt.child?.ended?.emptied;
    const { result, limit } = halt.finished ?? {};
    return { to: "end", ending: { status: "stopped", reason: result?.text, limit, emptied } };
  }
  const outcome = program?.root.outcome;
  if (!outcome) throw new Error("the workflow's code has neither ended nor asked for a step.");
  if ("error" in outcome) return fail(secrets.redact(describeError(outcome.error, asKept(turn))));
  return judgeResult(turn, secrets.redact(toJsonText(outcome.value ?? null)));
}

function judgeResult(turn: Turn, json: string): Promise<Move> | Move {
  if (byteLength(json) > MAX_OUTPUT_BYTES)
    return fail(`The workflow's result is over ${MAX_OUTPUT_BYTES / MB} MB. Put the bulk in a file.`);
  const claim: Ending = { status: "succeeded", output: json, result: fromJsonText(json) };
  return judgeAnswer(turn, claim);
}
