import { requestApproval, termsOf, waitFor } from "../approvals/request.ts";
import type { Terms } from "../approvals/rule.ts";
import { asKept } from "../records/redaction.ts";
import type { RunLimit } from "../run/entries.ts";
import { LOOK, type Move, type Turn } from "../run/turn.ts";
import { digestOf } from "../util/hash.ts";
import { describeError } from "../util/text.ts";
import type { Lane } from "../workflows/state.ts";
import { fromNanos } from "./money.ts";

/** What counts against the limits: in a workflow only one item's steps, or its own. */
export const laneOf = ({ lane, state }: Turn): Pick<Lane, "used" | "children"> =>
  lane ?? state.flow?.root ?? state;

/** A run's limits: its agent's or its parent's grant, plus what people have granted, less what its children hold. */
export function limitsOf(turn: Turn): Record<RunLimit, number> {
  const {
    agent: { budget },
    state,
  } = turn;
  const limits = { ...state.granted, time: budget.time + state.granted.time };
  for (const limit of ["usd", "turns", "toolCalls"] as const) {
    limits[limit] += (state.created.parent?.grant ?? budget)[limit];
    // A workflow's children hold no money: each call of theirs is reserved from its purse.
    if (limit === "usd" && state.flow) continue;
    for (const { ended, grant } of laneOf(turn).children) if (!ended) limits[limit] -= grant[limit];
  }
  return limits;
}

export function outOfTime(turn: Turn): string | undefined {
  const { time } = limitsOf(turn);
  return laneOf(turn).used.workMs >= time ? `It used all ${time / 1000}s of budget.time.` : undefined;
}

export const outOfCalls = (turn: Turn): string =>
  `It used all ${limitsOf(turn).toolCalls} of budget.toolCalls.`;

/** Stops the run, or, if its agent is set to ask, waits for a person to grant it as much again. */
export function atLimit(turn: Turn, limit: RunLimit, reason: string): Move {
  const { rt, lease, agent, runId } = turn;
  const { budgetAsk, created, outage } = lease.state;
  const { used } = laneOf(turn);
  const why = outage ? `${reason} The last model call failed: ${outage.cause}` : reason;
  const stop = (reason: string): Move => ({ to: "end", ending: { status: "stopped", reason, limit } });
  if (budgetAsk?.closed) return stop(`${why} ${budgetAsk.closed.by} denied it more.`);
  if (budgetAsk && rt.now() >= budgetAsk.expiresAt) return stop(`${why} Nobody granted it more in time.`);
  if (budgetAsk) return { to: "park", wait: waitFor(turn, budgetAsk) };

  let terms: Terms | null;
  try {
    terms = termsOf(turn, agent.budget.ask);
  } catch (error) {
    return stop(`${why} Nobody can be asked for more: ${describeError(error, asKept(turn))}`);
  }
  const more = agent.budget[limit];
  if (!terms || more === 0 || created.parent) return stop(why);
  const spent = {
    usd: fromNanos(lease.state.used.nanos ?? 0),
    turns: used.turns,
    toolCalls: used.toolCalls,
    time: used.workMs,
  };
  const input = { limit, used: spent[limit], more, reason: why };
  const digest = digestOf({ runId, ask: lease.state.approvals.size, input });
  requestApproval(turn, { kind: "budget", tool: "budget", fixed: { input, digest } }, terms);
  return LOOK;
}
