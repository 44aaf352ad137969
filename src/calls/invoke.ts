import { callUser, runInfo } from "../capabilities/run-info.ts";
import { Delegation } from "../children/delegate.ts";
import type { CallInfo, MaybePromise, Tool } from "../definitions/tool.ts";
import type { Changes } from "../run/changes.ts";
import type { Fixed } from "../run/entry-parts.ts";
import { operationId } from "../run/ids.ts";
import type { Call } from "../run/state.ts";
import type { Scope } from "../run/turn.ts";
import { MINUTE } from "../util/duration.ts";
import { itemFolderOf } from "../workflows/item-folder.ts";

const DEFAULT_TIMEOUT_MS = MINUTE;

/** A call whose arguments fit its tool. */
export interface Judged extends Omit<Fixed, "digest"> {
  call: Call;
  tool: Tool<unknown>;
  /** The arguments and the context, as the tool receives them. */
  value: unknown;
  context: unknown;
}

export function timeoutOf({ agent }: Scope, { timeout }: { timeout?: number }): number {
  return Math.min(timeout ?? DEFAULT_TIMEOUT_MS, agent.budget.perStep.time ?? Number.POSITIVE_INFINITY);
}

export function callInfo(
  scope: Scope,
  { call, context, files }: Judged,
  signal: AbortSignal,
  changes?: Changes,
): CallInfo<unknown> {
  const readable = call.approved ? Object.keys(files ?? {}) : undefined;
  return Object.assign(runInfo(scope, signal, changes, readable), {
    context,
    itemFolder: itemFolderOf(scope.state, call.id),
    operationId: call.write?.operationId ?? operationId(scope.runId, call.id),
    startedAt: new Date(call.firstStartedAt ?? scope.rt.now()),
    delegate: (role: string, task: string) => new Delegation(role, task),
  });
}

/** Calls one of a tool's functions other than `run`, within the tool's timeout. */
export function callHook<Result>(
  scope: Scope,
  judged: Judged,
  hook: (input: unknown, call: CallInfo<unknown>) => MaybePromise<Result>,
): Promise<Result> {
  return callUser(scope, timeoutOf(scope, judged.tool), (signal) =>
    hook(judged.value, callInfo(scope, judged, signal)),
  );
}
