import { requestApproval, waitFor } from "../approvals/request.ts";
import { readRule } from "../approvals/rule.ts";
import type { RunLimit } from "../run/entries.ts";
import { LOOK, type Move, stop, type Turn } from "../run/turn.ts";
import { digestOf } from "../util/hash.ts";
import { fromNanos } from "./money.ts";

/** A run's limits, with what people have granted it since. */
export function limitsOf({ agent: { budget }, lease }: Turn): Record<RunLimit, number> {
  const { usd, turns, toolCalls, time } = lease.state.granted;
  return {
    usd: budget.usd + usd,
    turns: budget.turns + turns,
    toolCalls: budget.toolCalls + toolCalls,
    time: budget.time + time,
  };
}

export function outOfTime(turn: Turn): string | undefined {
  const { time } = limitsOf(turn);
  return turn.lease.state.used.workMs >= time ? `It used all ${time / 1000}s of budget.time.` : undefined;
}

export const outOfCalls = (turn: Turn): string =>
  `It used all ${limitsOf(turn).toolCalls} of budget.toolCalls.`;

/** Stops the run, or, if its agent is set to ask, waits for a person to grant it as much again. */
export function atLimit(turn: Turn, limit: RunLimit, reason: string): Move {
  const { rt, lease, agent, runId } = turn;
  const { budgetAsk, used, created, outage } = lease.state;
  const why = outage ? `${reason} The last model call failed: ${outage.cause}` : reason;
  if (budgetAsk?.closed) return stop(`${why} ${budgetAsk.closed.by} denied it more.`);
  if (budgetAsk && rt.now() >= budgetAsk.expiresAt) return stop(`${why} Nobody granted it more in time.`);
  if (budgetAsk) return { to: "park", wait: waitFor(turn, budgetAsk) };

  const terms = readRule(agent.budget.ask, {
    people: rt.app.people,
    now: rt.now(),
    requester: created.requester,
  });
  const more = agent.budget[limit];
  if (!terms || more === 0) return stop(why);
  const spent = {
    usd: fromNanos(used.nanos ?? 0),
    turns: used.turns,
    toolCalls: used.toolCalls,
    time: used.workMs,
  };
  const input = { limit, used: spent[limit], more, reason: why };
  const digest = digestOf({ runId, ask: lease.state.approvals.size, input });
  requestApproval(turn, { kind: "budget", tool: "budget", fixed: { input, digest } }, terms);
  return LOOK;
}
