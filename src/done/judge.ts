import { redactJson } from "../boundaries/redact.ts";
import { addMarks, ifAny, type Marks } from "../run/changes.ts";
import type { Ending, EntryOf } from "../run/entries.ts";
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
  if (state.verdict) return { to: "end", ending: endingAfter(state.verdict, claim) };
  const { output, checks, repairs } = definition;
  // Checks take time, so the answer is stored first, and they get a step of their own.
  if (turn.did && checks.length > 0) return NEXT_STEP;
  // Users' code runs only under the lease.
  if (!lease.held && (await lease.commit()) !== "applied") return LOOK;

  await turn.secrets.learnAll();
  const answer = claim.output ?? "";
  const read: Validated = output
    ? await readOutput(output, answer)
    : { ok: true, json: answer, value: answer };
  // Reviewers go first, so that the real system is looked at last.
  if (read.ok && startReviewers(turn, checks.filter(isReview), answer)) return LOOK;

  const startedAt = rt.now();
  const findings = await examine(turn, definition, read);
  const problems = listProblems(findings);
  if (checks.length > 0) turn.did = "checks";
  lease.record({
    type: "answer.judged",
    ...findings,
    ms: Math.max(0, rt.now() - startedAt),
    feedback: problems && state.repairs < repairs ? feedbackOn(problems) : undefined,
  });
  return LOOK;
}

async function examine(turn: Turn, { output, checks }: Definition, read: Validated): Promise<Findings> {
  const { redact } = turn.secrets;
  if (!read.ok) return { misfit: shorten(redact(read.problem), MAX_PROBLEM_CHARS) };
  // Copied first, so that no check can change the result.
  const result = output && redactJson("transformed" in read ? read.transformed : read.json, redact);
  const found = await Promise.all(checks.map((check) => runCheck(turn, check, read.value)));
  return {
    result,
    checks: found.map(({ name, problem }) => ({ name, problem })),
    marks: ifAny(found.reduce<Marks>((all, { marks }) => addMarks(all, marks), {})),
  };
}

function listProblems({ misfit, checks = [] }: Findings): string {
  if (misfit !== undefined) return `It does not fit the output's schema. ${misfit}`;
  return checks
    .flatMap(({ name, problem }) => (problem ? [`The check "${name}" failed: ${problem}`] : []))
    .join("\n");
}

const feedbackOn = (problems: string): string =>
  `Your answer was not accepted.\n${problems}\nPut that right and answer again, without repeating any write that is already done.`;

/** A claim that did not hold is kept from `output`, so that nobody is sent it as the result. */
function endingAfter(verdict: Verdict, claim: Ending): Ending {
  const problems = listProblems(verdict);
  if (problems) return { status: "failed", reason: `The model's answer was not accepted. ${problems}` };
  const { result } = verdict;
  return result === undefined ? claim : { ...claim, result, output: JSON.stringify(result) };
}
