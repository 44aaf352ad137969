import { limitsOf } from "../budget/ask.ts";
import { callUser, runInfo } from "../capabilities/run-info.ts";
import { reportOf } from "../records/report.ts";
import { addMarks, type Changes, type Marks } from "../run/changes.ts";
import type { Turn } from "../run/turn.ts";
import { StorageError } from "../storage/store.ts";
import { describeError, shorten } from "../util/text.ts";
import { COULD_NOT_RUN, isReview, type ReadyCheck, type ReadyCodeCheck } from "./check.ts";
import { reviewersWord } from "./review.ts";

export const MAX_PROBLEM_CHARS = 4000;

export interface Finding {
  name: string;
  /** Absent if the check passed. */
  problem?: string;
  /** What the model has seen once it reads the problem. */
  marks?: Marks;
}

export async function runCheck(turn: Turn, check: ReadyCheck, output: unknown): Promise<Finding> {
  const { name } = check;
  const changes: Changes = {};
  const said = isReview(check)
    ? reviewersWord(turn.state, check)
    : await callCheck(turn, check, output, changes);
  if (said === true) return { name };
  const problem = typeof said === "string" && said.trim() ? said : "It gave no reason.";
  return {
    name,
    problem: shorten(turn.secrets.redact(problem), MAX_PROBLEM_CHARS),
    marks: addMarks(changes.marks, { private: !isReview(check) && check.private }),
  };
}

async function callCheck(
  turn: Turn,
  check: ReadyCodeCheck,
  output: unknown,
  changes: Changes,
): Promise<unknown> {
  const { agent, state, lease } = turn;
  const timeout = Math.min(
    check.timeout,
    agent.budget.perStep.time ?? Number.POSITIVE_INFINITY,
    Math.max(0, limitsOf(turn).time - state.used.workMs),
  );
  const report = structuredClone(reportOf(state));
  try {
    return await callUser(
      turn,
      timeout,
      (signal) => check.run(output, Object.assign(runInfo(turn, signal, changes), { report })),
      lease.interrupted,
    );
  } catch (error) {
    if (error instanceof StorageError) throw error;
    return `${COULD_NOT_RUN} ${describeError(error)}`;
  }
}
