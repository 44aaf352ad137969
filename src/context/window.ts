import { roleOf } from "../children/role.ts";
import { RunEnds, type Scope } from "../run/turn.ts";
import type { ConnectedModel } from "../runtime.ts";

/** For a model that does not say. If it has less, its first overflow teaches the run so. */
const DEFAULT_WINDOW_TOKENS = 128_000;

/** The model that the run's next turn goes to. */
export function modelOf(scope: Scope): ConnectedModel {
  const { rt, agent, state } = scope;
  const { main, fallback, roles } = agent.models;
  const fallsBack = state.outage ? state.outage.toFallback : rt.now() < state.fallbackUntil;
  const model = (fallsBack && fallback) || roles.get(roleOf(scope)?.name ?? "") || main;
  if (!model) throw new RunEnds({ status: "failed", reason: `"${agent.name}" has no model. Give it one.` });
  return model;
}

/** What the model says that it takes, or less once it has refused that much. */
export function knownWindowOf({ state }: Scope, { id, client }: ConnectedModel): number | undefined {
  const limits = [client.contextWindow, state.overflowedAt.get(id)].filter((each) => each !== undefined);
  return limits.length > 0 ? Math.min(...limits) : undefined;
}

export const windowOf = (scope: Scope, model: ConnectedModel): number =>
  knownWindowOf(scope, model) ?? DEFAULT_WINDOW_TOKENS;
