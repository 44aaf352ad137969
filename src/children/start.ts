import { limitsOf } from "../budget/ask.ts";
import { fromNanos, toNanos } from "../budget/money.ts";
import { READ_STORED } from "../calls/stored-text.ts";
import { kitOf } from "../capabilities/kit.ts";
import type { Tool } from "../definitions/tool.ts";
import type { MediaRef } from "../run/changes.ts";
import { creationEffects } from "../run/create.ts";
import type { EntryOf } from "../run/entries.ts";
import type { Content } from "../run/entry-parts.ts";
import type { Turn } from "../run/turn.ts";
import { itemFolderOf } from "../workflows/item-folder.ts";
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
  const { agent, state } = turn;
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

  const tools = [...kitOf(turn).tools.values()].filter(isGiven).map(({ name }) => name);
  recordChild(turn, {
    runId: child,
    agent: agent.name,
    input: { ...task, text: turn.secrets.redact(task.text) },
    context: created.context,
    lessons: call === undefined ? undefined : created.lessons,
    media,
    files: true,
    parent: { call, role: role.name, grant, tools, payers: created.parent?.payers },
  });
  return true;
}

type Created = EntryOf<"run.created">;

interface NewChild extends Pick<Created, "runId" | "agent" | "input" | "context" | "lessons"> {
  media?: MediaRef[];
  /** Whether it gets the run's files. */
  files: boolean;
  parent: Omit<NonNullable<Created["parent"]>, "runId" | "depth" | "root" | "thread" | "steerers">;
}

/** Creates a child in the next commit. */
export function recordChild(
  { rt, runId, lease, state }: Turn,
  { media, files, parent, ...child }: NewChild,
): void {
  const { created } = state;
  const { call, grant, role = child.agent } = parent;
  lease.record(
    { type: "child.started", call, runId: child.runId, role, grant },
    creationEffects(rt, {
      ...child,
      trigger: { kind: "parent", runId },
      requester: created.requester,
      slack: created.slack,
      parent: {
        ...parent,
        runId,
        depth: (created.parent?.depth ?? 0) + 1,
        root: created.parent?.root ?? created.parent?.runId,
        thread: created.thread ?? created.parent?.thread,
        itemFolder: itemFolderOf(state, call) || undefined,
        steerers: state.requesters,
        doneBefore: state.doneBefore && [...state.doneBefore],
      },
      changes: { media, marks: state.marks, files: files ? Object.fromEntries(state.files) : undefined },
    }),
  );
}
