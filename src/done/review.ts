import { atLimit, limitsOf } from "../budget/ask.ts";
import { waitForChild } from "../children/family.ts";
import { startChild } from "../children/start.ts";
import { caseRecordOf, describeCaseRecord } from "../context/case-record.ts";
import { changesWorld, type Tool } from "../definitions/tool.ts";
import { asKept } from "../records/redaction.ts";
import { carryOver } from "../run/carry-over.ts";
import { newRunId } from "../run/ids.ts";
import type { RunState } from "../run/state.ts";
import { LOOK, type Move, type Turn } from "../run/turn.ts";
import type { Redact } from "../util/cut.ts";
import type { ReviewCheck, Word } from "./check.ts";
import { reviewerVerdict } from "./reviewer.ts";

const RECORD_CHARS = 30_000;

/** Starts this answer's reviewers. Resolves to nothing if it has had them, or needs none. */
export async function startReviewers(
  turn: Turn,
  checks: ReviewCheck[],
  answer: string,
): Promise<Move | undefined> {
  const { rt, state } = turn;
  if (checks.length === 0 || state.reviewers.length > 0) return undefined;
  if (limitsOf(turn).turns - state.used.turns < checks.length)
    return atLimit(turn, "turns", "Too few of budget.turns are left to review its answer.");
  const text = describeJob(state, answer, asKept(turn));
  for (const [index, { role }] of checks.entries()) {
    const runId = newRunId(rt.now());
    const { stored } = await carryOver(rt, state.created.input, runId);
    const allows = ({ effect, approval }: Tool<unknown>): boolean =>
      role.tools ? !changesWorld(effect) : effect === "read" && approval === false;
    const { media } = state.created.changes ?? {};
    startChild(turn, { runId, role, task: { text, stored }, media, siblings: checks.length - index, allows });
  }
  return LOOK;
}

/** The reviewer gets the facts, and none of the model's own notes and reasoning. */
function describeJob(state: RunState, answer: string, redact: Redact): string {
  const { input, earlier } = state.created;
  const record = describeCaseRecord(
    { ...caseRecordOf(state, redact), notes: [], shown: {} },
    RECORD_CHARS,
    redact,
  );
  return JSON.stringify(
    { earlierRuns: earlier, thread: state.recalled, request: input.text, record, answer },
    null,
    2,
  );
}

/** The run does nothing else until they are back, since they hold a part of its budget. */
export async function awaitReviewers(turn: Turn): Promise<Move | undefined> {
  const working = turn.state.reviewers.filter(({ ended }) => !ended);
  const [wait] = await Promise.all(working.map((child) => waitForChild(turn, child)));
  return wait && { to: "park", wait };
}

export function reviewersWord({ reviewers }: RunState, { role }: ReviewCheck): Word {
  const ended = reviewers.find((child) => child.role === role.name)?.ended;
  if (!ended) return { fault: "it was added while the answer was under review." };
  const verdict = reviewerVerdict.safeParse(ended.result);
  if (!verdict.success) return { fault: `the reviewer ended as ${ended.status}. ${ended.reason ?? ""}` };
  return { said: verdict.data.passed || verdict.data.problem };
}
