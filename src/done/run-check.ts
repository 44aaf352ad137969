import { timeoutOf } from "../calls/invoke.ts";
import { isToolError } from "../calls/tool-error.ts";
import { callUser, runInfo } from "../capabilities/run-info.ts";
import { asKept } from "../records/redaction.ts";
import { reportOf } from "../records/report.ts";
import { addMarks, type Changes, type Marks } from "../run/changes.ts";
import type { RunState } from "../run/state.ts";
import type { Turn } from "../run/turn.ts";
import { StorageError } from "../storage/store.ts";
import { describeError, shorten } from "../util/text.ts";
import { sleep } from "../util/time.ts";
import { isReview, type ReadyCheck, type ReadyCodeCheck, type Word } from "./check.ts";
import { reviewersWord } from "./review.ts";

export const MAX_PROBLEM_CHARS = 4000;
const RETRY_AFTER_MS = [250, 1000];

export interface Finding {
  name: string;
  /** Absent if the check passed. */
  problem?: string;
  /** Whether the problem is the check's own, and says nothing of the work. */
  inconclusive?: boolean;
  /** What the model has seen once it reads the problem. */
  marks?: Marks;
}

/** `output` makes the value anew, so that no check can change what another sees. */
export async function runCheck(
  turn: Turn,
  check: ReadyCheck,
  output: () => Promise<unknown>,
): Promise<Finding> {
  const { name } = check;
  const seen: Marks[] = [];
  const word = isReview(check)
    ? reviewersWord(turn.state, check)
    : await callCheck(turn, check, output, seen);
  if (word.said === true) return { name };
  const reason = typeof word.said === "string" && word.said.trim() ? word.said : "It gave no reason.";
  const inconclusive = word.fault !== undefined;
  const problem = inconclusive
    ? `It could not be run, which says nothing of the work: ${word.fault}`
    : reason;
  return {
    name,
    problem: shorten(turn.secrets.redact(problem), MAX_PROBLEM_CHARS, asKept(turn)),
    inconclusive,
    marks: seen.reduce(addMarks, { private: !isReview(check) && check.private }),
  };
}

async function callCheck(
  turn: Turn,
  check: ReadyCodeCheck,
  output: () => Promise<unknown>,
  seen: Marks[],
): Promise<Word> {
  const { state, lease } = turn;
  async function attempt(signal: AbortSignal): Promise<unknown> {
    const changes: Changes = {};
    const run = Object.assign(runInfo(turn, signal, changes), {
      report: structuredClone(reportOf(state)),
      declined: declinedIn(state),
    });
    try {
      return await check.run(await output(), run);
    } finally {
      seen.push(changes.marks ?? {});
    }
  }
  async function withRetries(signal: AbortSignal): Promise<unknown> {
    for (const pause of RETRY_AFTER_MS) {
      try {
        return await attempt(signal);
      } catch (error) {
        if (isToolError(error)) throw error;
        await sleep(pause);
        signal.throwIfAborted();
      }
    }
    return attempt(signal);
  }
  try {
    return { said: await callUser(turn, timeoutOf(turn, check), withRetries, lease.interrupted) };
  } catch (error) {
    if (error instanceof StorageError) throw error;
    // Such as for a file that the model never wrote.
    return isToolError(error) ? { said: error.message } : { fault: describeError(error, asKept(turn)) };
  }
}

function declinedIn({ approvals }: RunState): string[] {
  return [...new Set([...approvals.values()].flatMap(({ members }) => members))]
    .filter(({ finished }) => finished?.outcome === "denied" || finished?.outcome === "expired")
    .map(({ tool }) => tool);
}
