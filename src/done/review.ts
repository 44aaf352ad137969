import { waitForChild } from "../children/family.ts";
import { startChild } from "../children/start.ts";
import { caseRecordOf, describeCaseRecord } from "../context/case-record.ts";
import { changesWorld } from "../definitions/tool.ts";
import type { RunState } from "../run/state.ts";
import type { Move, Turn } from "../run/turn.ts";
import { COULD_NOT_RUN, type ReviewCheck } from "./check.ts";
import { reviewerVerdict } from "./reviewer.ts";

const RECORD_CHARS = 30_000;

/** Starts the reviewers that this answer has not had yet. Resolves to whether any began. */
export function startReviewers(turn: Turn, checks: ReviewCheck[], answer: string): boolean {
  if (turn.state.reviewers.length > 0) return false;
  const task = describeJob(turn.state, answer);
  return checks
    .map(({ role }, index) =>
      startChild(turn, {
        role,
        task,
        siblings: checks.length - index,
        allows: ({ effect }) => !changesWorld(effect),
      }),
    )
    .some(Boolean);
}

/** The reviewer gets the facts, and none of the model's own notes and reasoning. */
function describeJob(state: RunState, answer: string): string {
  const record = describeCaseRecord({ ...caseRecordOf(state), notes: [], shown: {} }, RECORD_CHARS);
  return JSON.stringify({ request: state.created.input.text, record, answer }, null, 2);
}

/** The run does nothing else until they are back, since they hold a part of its budget. */
export async function awaitReviewers(turn: Turn): Promise<Move | undefined> {
  const working = turn.state.reviewers.filter(({ ended }) => !ended);
  const [wait] = await Promise.all(working.map((child) => waitForChild(turn, child)));
  return wait && { to: "park", wait };
}

export function reviewersWord({ reviewers }: RunState, { role }: ReviewCheck): true | string {
  const ended = reviewers.find((child) => child.role === role.name)?.ended;
  if (!ended) return `${COULD_NOT_RUN} no reviewer could be started within the run's budget.`;
  const verdict = reviewerVerdict.safeParse(ended.result);
  if (!verdict.success)
    return `${COULD_NOT_RUN} the reviewer ended as ${ended.status}. ${ended.reason ?? ""}`;
  return verdict.data.passed || verdict.data.problem;
}
