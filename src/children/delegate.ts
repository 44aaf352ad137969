import { limitsOf } from "../budget/ask.ts";
import { fromNanos, toNanos } from "../budget/money.ts";
import { isUndone } from "../calls/finish.ts";
import { READ_STORED } from "../calls/stored-text.ts";
import { ToolError } from "../calls/tool-error.ts";
import { kitOf } from "../capabilities/kit.ts";
import { creationEffects } from "../run/create.ts";
import { newRunId } from "../run/ids.ts";
import type { Call } from "../run/state.ts";
import type { Turn } from "../run/turn.ts";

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

/** Reserves a share of the run's budget, and creates the child, in the next commit. Throws if it can't. */
export function startChild(turn: Turn, call: Call, { role: roleName, task }: Delegation): void {
  const { rt, runId, agent, lease, state } = turn;
  const { created, used } = state;
  const role = agent.roles.find((each) => each.name === roleName);
  const depth = (created.parent?.depth ?? 0) + 1;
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

  // An equal share for each child of this turn that has none yet, and one for the parent.
  const shares =
    1 + turnCalls.filter((each) => each.tool === call.tool && !each.finished && !each.child).length;
  const share = (left: number, most = left): number => Math.max(0, Math.min(most, Math.floor(left / shares)));
  const limits = limitsOf(turn);
  const { usd, turns, toolCalls } = role.budget ?? {};
  const grant = {
    usd: fromNanos(share(toNanos(limits.usd) - (used.nanos ?? 0), usd && toNanos(usd))),
    turns: share(limits.turns - used.turns, turns),
    toolCalls: share(limits.toolCalls - used.toolCalls, toolCalls),
  };
  if (grant.turns < 1)
    throw new ToolError("Too little of the run's budget is left to share. Do this yourself, or finish.");

  const own = [...kitOf(turn).tools.keys()];
  const tools = own.filter((each) => each === READ_STORED || (role.tools?.includes(each) ?? true));
  const child = newRunId(rt.now());
  const thread = created.thread ?? created.parent?.thread;
  lease.record(
    { type: "child.started", call: call.id, runId: child, role: roleName, grant },
    creationEffects(rt, {
      runId: child,
      agent: agent.name,
      trigger: { kind: "parent", runId },
      input: { text: turn.secrets.redact(task) },
      context: created.context,
      requester: created.requester,
      slack: created.slack,
      parent: {
        runId,
        call: call.id,
        role: roleName,
        depth,
        grant,
        tools,
        thread,
        steerers: state.requesters,
      },
      changes: { marks: state.marks, files: Object.fromEntries(state.files) },
    }),
  );
}
