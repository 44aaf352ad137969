import { roleOf } from "../children/role.ts";
import type { Scope } from "../run/turn.ts";
import type { ConnectedModel } from "../runtime.ts";

/** For a model that does not say. If it has less, its first overflow teaches the run so. */
const DEFAULT_WINDOW_TOKENS = 128_000;

/** The model that the run's next turn goes to. */
export function modelOf(scope: Scope): ConnectedModel {
  const { rt, agent, state } = scope;
  const { main, fallback, roles } = agent.models;
  const fallsBack = state.outage ? state.outage.toFallback : rt.now() < state.fallbackUntil;
  return (fallsBack && fallback) || roles.get(roleOf(scope)?.name ?? "") || main;
}

export function windowOf({ state }: Scope, { client }: ConnectedModel): number {
  return Math.min(
    client.contextWindow ?? DEFAULT_WINDOW_TOKENS,
    state.overflowedAt ?? Number.POSITIVE_INFINITY,
  );
}
