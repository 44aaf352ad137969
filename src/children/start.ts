import { limitsOf } from "../budget/ask.ts";
import { fromNanos, toNanos } from "../budget/money.ts";
import { READ_STORED } from "../calls/stored-text.ts";
import { kitOf } from "../capabilities/kit.ts";
import type { Tool } from "../definitions/tool.ts";
import { creationEffects } from "../run/create.ts";
import { newRunId } from "../run/ids.ts";
import type { Turn } from "../run/turn.ts";
import type { ReadyRole } from "./role.ts";

interface Assignment {
  role: ReadyRole;
  task: string;
  /** The call that it answers. A reviewer has none. */
  call?: string;
  /** The children that have yet to start, this one among them. */
  siblings: number;
  allows?(tool: Tool<unknown>): boolean;
}

/** Reserves a share of the run's budget, and creates the child, in the next commit. False if too little is left. */
export function startChild(turn: Turn, { role, task, call, siblings, allows }: Assignment): boolean {
  const { rt, runId, agent, lease, state } = turn;
  const { created, used } = state;

  // An equal share for each sibling, and one for the parent.
  const share = (left: number, most = left): number =>
    Math.max(0, Math.min(most, Math.floor(left / (siblings + 1))));
  const limits = limitsOf(turn);
  const { usd, turns, toolCalls } = role.budget ?? {};
  const grant = {
    usd: fromNanos(share(toNanos(limits.usd) - (used.nanos ?? 0), usd && toNanos(usd))),
    turns: share(limits.turns - used.turns, turns),
    toolCalls: share(limits.toolCalls - used.toolCalls, toolCalls),
  };
  if (grant.turns < 1) return false;

  const isGiven = (tool: Tool<unknown>): boolean =>
    tool.name === READ_STORED || ((role.tools?.includes(tool.name) ?? true) && (allows?.(tool) ?? true));
  const child = newRunId(rt.now());
  lease.record(
    { type: "child.started", call, runId: child, role: role.name, grant },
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
        call,
        role: role.name,
        depth: (created.parent?.depth ?? 0) + 1,
        grant,
        tools: [...kitOf(turn).tools.values()].filter(isGiven).map(({ name }) => name),
        thread: created.thread ?? created.parent?.thread,
        steerers: state.requesters,
      },
      changes: { marks: state.marks, files: Object.fromEntries(state.files) },
    }),
  );
  return true;
}
