import { RunSecrets } from "../boundaries/secrets.ts";
import type { Room } from "../budget/purses.ts";
import type { Tool } from "../definitions/tool.ts";
import type { ReadyAgent, Runtime } from "../runtime.ts";
import type { Redact } from "../util/cut.ts";
import { validate } from "../util/json.ts";
import type { Lane } from "../workflows/state.ts";
import type { Ending, Wait } from "./entries.ts";
import type { Lease } from "./lease.ts";
import type { LoadedRun } from "./load.ts";
import type { Call, RunState } from "./state.ts";

/** What the user's code needs of a run. An edit is judged outside any step, with only this. */
export interface Scope {
  rt: Runtime;
  runId: string;
  agent: ReadyAgent;
  /** The run's context, parsed by the agent's schema. */
  context: unknown;
  readonly state: RunState;
  secrets: RunSecrets;
  /** What a workflow's function or question is called as. */
  stepTool?(call: Call): Tool<unknown> | undefined;
}

/** Resolves to a sentence if a deploy has removed the agent, or changed it so that the run no longer fits. */
export async function scopeOf(rt: Runtime, run: { readonly state: RunState }): Promise<Scope | string> {
  const { runId, agent: name, context, code, parent } = run.state.created;
  const agent = rt.agents.get(name);
  if (!agent) return `The agent "${name}" is no longer part of the app.`;
  if (!parent?.role && (code === undefined) !== (agent.code === undefined))
    return `"${name}" ${code === undefined ? "has become" : "is no longer"} a workflow.`;
  const checked = await validate(agent.context, context);
  if (!checked.ok) return `The run's context no longer fits the agent:\n${checked.problem}`;
  return {
    rt,
    runId,
    agent: withinBounds(agent, payersOf({ rt, state: run.state })),
    context: checked.value,
    get state() {
      return run.state;
    },
    secrets: new RunSecrets(agent.secrets, checked.value, rt.redact),
  };
}

/** The workflows above a run. */
export function payersOf({ rt, state }: Pick<Scope, "rt" | "state">): ReadyAgent[] {
  return (state.created.parent?.payers ?? []).flatMap(({ agent }) => rt.agents.get(agent) ?? []);
}

/** An agent that works for a workflow may not do what the workflow may not. */
function withinBounds(agent: ReadyAgent, above: ReadyAgent[]): ReadyAgent {
  if (above.length === 0) return agent;
  return {
    ...agent,
    mode: above.some(({ mode }) => mode === "suggest") ? "suggest" : agent.mode,
    unattended: [agent, ...above].some(({ unattended }) => unattended),
  };
}

/** What the parts of one step share. */
export interface Turn extends Scope {
  lease: Lease;
  startedAt: number;
  /** In a workflow: whose limits apply. */
  lane?: Lane;
  /** What this step has done last, if anything. */
  did?: "model call" | "tool calls" | "checks";
  /** Calls that could run but for those ahead of them. */
  passedGate: WeakSet<Call>;
  /** What is left of the shared budgets, once they have refused a reservation in this step. */
  room?: Room;
}

/** What a run does next. */
export type Move =
  /** The state has changed: look at it again. */
  | { to: "look" }
  /** Go on in a new step. */
  | { to: "step" }
  | { to: "park"; wait: Wait }
  | { to: "end"; ending: Ending };

export const LOOK: Move = { to: "look" };
export const NEXT_STEP: Move = { to: "step" };

export const stop = (reason: string): Move => ({ to: "end", ending: { status: "stopped", reason } });
export const fail = (reason: string): Move => ({ to: "end", ending: { status: "failed", reason } });

/** Ends the run from code that has no move to return. */
export class RunEnds extends Error {
  readonly ending: Ending;

  constructor(ending: Ending) {
    super(ending.reason);
    this.ending = ending;
  }
}

/** For text that a person sends to a run. */
export async function redactorFor(rt: Runtime, run: LoadedRun | undefined): Promise<Redact> {
  const scope = run && !run.ended && (await scopeOf(rt, run));
  if (!scope || typeof scope === "string") return rt.redact;
  await scope.secrets.learnAll();
  return scope.secrets.redact;
}
