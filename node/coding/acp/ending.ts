import type { StopReason } from "@agentclientprotocol/sdk";
import { limitsOf } from "../../../src/budget/ask.ts";
import type { Conclusion } from "../../../src/outside/entries.ts";
import { outsideOf } from "../../../src/outside/fold.ts";
import type { End } from "../../../src/outside/money.ts";
import type { Turn } from "../../../src/run/turn.ts";
import type { Program } from "./acp-agent.ts";
import type { Result } from "./connection.ts";
import type { Gatekeeper } from "./gatekeeper.ts";
import type { Transcript } from "./transcript.ts";

export interface Situation {
  program: Program;
  result: Result | undefined;
  prompted: boolean;
  transcript: Transcript;
  gatekeeper: Gatekeeper;
}

const MAX_RESTARTS = 2;
const MAX_REQUESTS = 2000;

export const failure = (reason: string): End => ({ cause: reason, conclusion: { status: "failed", reason } });

export function timeLeft(turn: Turn): number {
  const { used, busy } = turn.state;
  return limitsOf(turn).time - used.workMs - (busy.calls > 0 ? turn.rt.now() - busy.since : 0);
}

/** Why a session ends now, if it does. Without a conclusion, the run's loop finds the same reason and acts on it. */
export function reasonToEnd(turn: Turn, situation: Situation): End | undefined {
  const { program, result, gatekeeper } = situation;
  const { state } = turn;
  const { session, asked } = outsideOf(state);
  if (state.cancelled) return { cause: "The run was cancelled." };
  if (session && (session.reportedUsd ?? 0) >= session.allowedUsd)
    return { cause: "Its cost reached the limit." };
  if (result) return afterResult(turn, result, situation);
  if (timeLeft(turn) <= 0) return { cause: "Its time is up." };
  if (asked.length > MAX_REQUESTS) return failure(`It asked for permission over ${MAX_REQUESTS} times.`);
  if (state.steered && !gatekeeper.hasWriteUnderWay)
    return { cause: state.unwanted ? "It is no longer needed." : "The request has changed." };
  const { waitingSince = Number.POSITIVE_INFINITY } = gatekeeper;
  if (turn.rt.now() - waitingSince >= program.keepAlive && !gatekeeper.hasCallInProgress)
    return { cause: "It waits for a decision." };
  return undefined;
}

function afterResult({ state }: Turn, result: Result, { transcript, prompted }: Situation): End {
  if ("stopReason" in result) {
    transcript.endText();
    return {
      cause: `It ended its turn: ${result.stopReason}.`,
      conclusion: conclusionOf(result.stopReason, transcript.answer),
    };
  }
  if (!result.exited || !prompted) return failure(result.problem);
  const mayRestart = outsideOf(state).exits < MAX_RESTARTS;
  return { ...(mayRestart ? { cause: result.problem } : failure(result.problem)), crashed: "agent" };
}

function conclusionOf(stopReason: StopReason, answer: string): Conclusion {
  if (stopReason === "end_turn") return { status: "succeeded", output: answer };
  if (stopReason === "max_tokens" || stopReason === "max_turn_requests")
    return { status: "stopped", reason: `The agent stopped at a limit of its own: ${stopReason}.` };
  return {
    status: "failed",
    reason: stopReason === "refusal" ? "The agent refused the task." : "The agent gave up its turn.",
  };
}
