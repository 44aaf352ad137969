import { redactJson } from "../boundaries/redact.ts";
import { atLimit, outOfTime } from "../budget/ask.ts";
import { asKept } from "../records/redaction.ts";
import { reportOf } from "../records/report.ts";
import { addMarks, ifAny, type Marks } from "../run/changes.ts";
import type { Ending, EntryOf } from "../run/entries.ts";
import type { RunState } from "../run/state.ts";
import { LOOK, type Move, NEXT_STEP, type Turn } from "../run/turn.ts";
import type { Validated } from "../util/json.ts";
import { shorten } from "../util/text.ts";
import { isReview } from "./check.ts";
import { type Definition, definitionOf } from "./definition.ts";
import { readOutput } from "./output.ts";
import { startReviewers } from "./review.ts";
import { MAX_PROBLEM_CHARS, runCheck } from "./run-check.ts";

type Verdict = EntryOf<"answer.judged">;
type Findings = Pick<Verdict, "checks" | "misfit" | "result" | "marks">;

/** The model says that it has finished. Ends the run if that holds, or if no repair is left. */
export async function judgeAnswer(turn: Turn, claim: Ending): Promise<Move> {
  const { lease, state, rt } = turn;
  const definition = definitionOf(turn);
  if (!definition) return { to: "end", ending: claim };
  if (state.verdict) return { to: "end", ending: endingAfter(state, state.verdict, claim) };
  const { output, checks, repairs } = definition;
  if (checks.length > 0) {
    // Checks take time, so the answer is stored first, and they get a step of their own.
    if (turn.did) return NEXT_STEP;
    const late = outOfTime(turn);
    if (late) return atLimit(turn, "time", late);
  }
  if (!(await lease.hold())) return LOOK;

  await turn.secrets.learnAll();
  const startedAt = rt.now();
  const answer = claim.output ?? "";
  const read: Validated = output
    ? await readOutput(turn, output, answer)
    : { ok: true, json: answer, value: answer };
  // Reviewers go first, so that the real system is looked at last.
  const reviewing = read.ok && (await startReviewers(turn, checks.filter(isReview), answer));
  if (reviewing) return reviewing;

  const findings = await examine(turn, definition, read);
  if (lease.interrupted.aborted) {
    // What was cut short is no verdict. The commit learns of the cancel, or that the lease is gone.
    await lease.commit();
    return LOOK;
  }
  if (checks.length > 0) turn.did = "checks";
  lease.record({
    type: "answer.judged",
    ...findings,
    ms: Math.max(0, rt.now() - startedAt),
    feedback: state.repairs < repairs ? feedbackOn(findings, state) : undefined,
  });
  return LOOK;
}

async function examine(turn: Turn, { output, checks }: Definition, read: Validated): Promise<Findings> {
  const { redact } = turn.secrets;
  if (!read.ok) return { misfit: shorten(redact(read.problem), MAX_PROBLEM_CHARS, asKept(turn)) };
  const value = async (): Promise<unknown> =>
    output ? output.parseAsync(structuredClone(read.json)) : read.value;
  const found = await Promise.all(checks.map((check) => runCheck(turn, check, value)));
  return {
    result: output && redactJson("transformed" in read ? read.transformed : read.json, redact),
    checks: found.map(({ marks: _marks, ...finding }) => finding),
    marks: ifAny(found.reduce<Marks>((all, { marks }) => addMarks(all, marks), {})),
  };
}

function listProblems({ misfit, checks = [] }: Findings): string {
  if (misfit !== undefined) return `It does not fit the output's schema. ${misfit}`;
  return checks
    .flatMap(({ name, problem }) => (problem ? [`The check "${name}" failed: ${problem}`] : []))
    .join("\n");
}

function feedbackOn(findings: Findings, state: RunState): string | undefined {
  // Told only that a check is down, a model could take its writes for lost and make them again.
  const hasWritten = reportOf(state).done.length > 0;
  const checks = findings.checks?.filter(({ inconclusive }) => !(inconclusive && hasWritten));
  const problems = listProblems({ ...findings, checks });
  if (!problems) return undefined;
  return `Your answer was not accepted.\n${problems}\nPut that right and answer again, without repeating any write that is already done.`;
}

/** A claim that did not hold is kept from `output`, so that nobody is sent it as the result. */
function endingAfter({ flow }: RunState, verdict: Verdict, claim: Ending): Ending {
  const problems = listProblems(verdict);
  if (problems)
    return {
      status: "failed",
      reason: `The ${flow ? "workflow's result" : "model's answer"} was not accepted. ${problems}`,
    };
  const { result } = verdict;
  return result === undefined ? claim : { ...claim, result, output: JSON.stringify(result) };
}
