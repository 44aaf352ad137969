import { limitsOf } from "../budget/ask.ts";
import { fromNanos, toNanos } from "../budget/money.ts";
import { READ_STORED } from "../calls/stored-text.ts";
import { kitOf } from "../capabilities/kit.ts";
import type { Tool } from "../definitions/tool.ts";
import type { MediaRef } from "../run/changes.ts";
import { creationEffects } from "../run/create.ts";
import type { Content } from "../run/entry-parts.ts";
import type { Turn } from "../run/turn.ts";
import type { ReadyRole } from "./role.ts";

interface Assignment {
  runId: string;
  role: ReadyRole;
  task: Content;
  media?: MediaRef[];
  /** The call that it answers. A reviewer has none. */
  call?: string;
  /** The children that have yet to start, this one among them. */
  siblings: number;
  allows?(tool: Tool<unknown>): boolean;
}

/** Reserves a share of the run's budget, and creates the child, in the next commit. False if too little is left. */
export function startChild(turn: Turn, assignment: Assignment): boolean {
  const { runId: child, role, task, media, call, siblings, allows } = assignment;
  const { rt, runId, agent, lease, state } = turn;
  const { created, used } = state;

  // An equal share for each sibling, and one for the parent.
  const share = (left: number, most = left): number =>
    Math.max(0, Math.min(most, Math.floor(left / (siblings + 1))));
  const limits = limitsOf(turn);
  const { usd, turns, toolCalls } = role.budget ?? {};
  const grant = {
    usd: fromNanos(share(toNanos(limits.usd) - (used.nanos ?? 0), usd && toNanos(usd))),
    // A parent needs no turn after a review that passes, so a reviewer may have its last.
    turns: Math.max(share(limits.turns - used.turns, turns), call ? 0 : 1),
    toolCalls: share(limits.toolCalls - used.toolCalls, toolCalls),
  };
  if (grant.turns < 1) return false;

  const isGiven = (tool: Tool<unknown>): boolean =>
    tool.name === READ_STORED || ((role.tools?.includes(tool.name) ?? true) && (allows?.(tool) ?? true));

  lease.record(
    { type: "child.started", call, runId: child, role: role.name, grant },
    creationEffects(rt, {
      runId: child,
      agent: agent.name,
      trigger: { kind: "parent", runId },
      input: { ...task, text: turn.secrets.redact(task.text) },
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
        payers: created.parent?.payers,
      },
      changes: { media, marks: state.marks, files: Object.fromEntries(state.files) },
    }),
  );
  return true;
}
