import { atLimit, limitsOf, outOfCalls, outOfTime } from "../../../src/budget/ask.ts";
import { outsideOf } from "../../../src/outside/fold.ts";
import { reserveSession } from "../../../src/outside/money.ts";
import { fail, LOOK, type Move, NEXT_STEP, type Turn } from "../../../src/run/turn.ts";
import type { Program } from "./acp-agent.ts";
import { briefing } from "./briefing.ts";
import { awaitRequests, closeInterrupted } from "./requests.ts";
import { runSession } from "./session.ts";

/** An outside agent's loop: settle its requests, end if there is reason to, else start it on its last snapshot. */
export async function drive(turn: Turn, program: Program): Promise<Move> {
  closeInterrupted(turn);
  if (!(await turn.lease.hold())) return LOOK;
  await turn.secrets.learnAll();
  const instead = await reasonNotToStart(turn);
  if (instead) return instead;

  const env = { ...program.env };
  for (const name of Object.keys(turn.agent.secrets)) env[name] = await turn.secrets.get(name);
  const promptFor = await briefing(turn);
  const refused = await reserveSession(turn);
  if (refused) return refused;
  await runSession(turn, { ...program, env }, promptFor);
  return NEXT_STEP;
}

async function reasonNotToStart(turn: Turn): Promise<Move | undefined> {
  const { state } = turn;
  const { conclusion, inbox, used } = state;
  const limits = limitsOf(turn);
  const late = outOfTime(turn);
  // A run that can't go on does not wait to learn what was cut short. Its report says so instead.
  if (conclusion && conclusion.status !== "succeeded" && !state.cancelled)
    return { to: "end", ending: conclusion };
  if (late && !conclusion && !state.cancelled && !state.unwanted) return atLimit(turn, "time", late);

  const wait = await awaitRequests(turn);
  if (wait && (wait.for !== "approval" || !conclusion)) return { to: "park", wait };
  if (state.cancelled || state.unwanted) return { to: "end", ending: { status: "cancelled" } };
  const outcomes = outsideOf(state).asked.map(({ call }) => call.finished?.outcome);
  if (outcomes.includes("unknown")) return fail("Nobody said whether an action of the agent happened.");
  if (conclusion && inbox.length === 0) return { to: "end", ending: conclusion };

  if (late) return atLimit(turn, "time", late);
  if (outcomes.at(-1) === "over_budget" && used.toolCalls >= limits.toolCalls)
    return atLimit(turn, "toolCalls", outOfCalls(turn));
  if (used.turns >= limits.turns)
    return atLimit(turn, "turns", `It was started all ${limits.turns} times that budget.turns allows.`);
  return undefined;
}
