import { isUndone } from "../calls/finish.ts";
import { ToolError } from "../calls/tool-error.ts";
import { newRunId } from "../run/ids.ts";
import type { Call } from "../run/state.ts";
import type { Turn } from "../run/turn.ts";
import { startChild } from "./start.ts";

export const MAX_DEPTH = 3;
const MAX_TASK_CHARS = 50_000;

/** What `call.delegate` returns. A tool that returns it gets its result from a child run. */
export class Delegation {
  readonly role: string;
  readonly task: string;

  constructor(role: string, task: string) {
    this.role = role;
    this.task = task;
  }
}

/** Hands a call's task to a child. Throws if it can't. */
export function delegate(turn: Turn, call: Call, { role: roleName, task }: Delegation): void {
  const { agent, state } = turn;
  const role = agent.roles.find((each) => each.name === roleName);
  const depth = (state.created.parent?.depth ?? 0) + 1;
  if (!role) throw new ToolError(`There is no role "${roleName}".`);
  if (depth > MAX_DEPTH)
    throw new ToolError(`Work can be handed down ${MAX_DEPTH} levels at most. Do this yourself.`);
  if (task.length > MAX_TASK_CHARS)
    throw new ToolError(`The task is over ${MAX_TASK_CHARS} characters. Put the details in a file.`);

  // The child may write, so it is held to the same order as a write.
  const turnCalls = [...state.calls.values()];
  const undone = turnCalls
    .slice(0, turnCalls.indexOf(call))
    .find((each) => !each.child && isUndone(turn, each));
  if (undone)
    throw new ToolError(
      `Not run: the earlier call to ${undone.tool} did not happen. Call again if this is still needed.`,
    );

  const siblings = turnCalls.filter(
    (each) => each.tool === call.tool && !each.finished && !each.child,
  ).length;
  if (
    !startChild(turn, { runId: newRunId(turn.rt.now()), role, task: { text: task }, call: call.id, siblings })
  )
    throw new ToolError("Too little of the run's budget is left to share. Do this yourself, or finish.");
}
