import type { CallInfo, MaybePromise, Tool } from "../definitions/tool.ts";
import { operationId } from "../run/ids.ts";
import type { Call } from "../run/state.ts";
import type { Turn } from "../run/turn.ts";
import { MINUTE } from "../util/duration.ts";
import { withTimeout } from "../util/time.ts";

const DEFAULT_TIMEOUT_MS = MINUTE;

/** What a tool's functions need of a run. An edit is judged outside any step, with only this. */
export type Scope = Pick<Turn, "rt" | "runId" | "agent" | "context" | "created">;

export function timeoutOf({ agent }: Scope, tool: Tool<unknown>): number {
  return Math.min(tool.timeout ?? DEFAULT_TIMEOUT_MS, agent.budget.perStep.time ?? Number.POSITIVE_INFINITY);
}

export function callInfo(
  { rt, runId, created: { requester } }: Scope,
  { call, context }: Judged,
  signal: AbortSignal,
): CallInfo<unknown> {
  const startedAt = new Date(call.firstStartedAt ?? rt.now());
  return {
    operationId: call.write?.operationId ?? operationId(runId, call.id),
    context,
    startedAt,
    signal,
    runId,
    requester,
  };
}

/** Calls one of a tool's functions other than `run`, within the tool's timeout. */
export function callHook<Result>(
  scope: Scope,
  judged: Judged,
  hook: (input: unknown, call: CallInfo<unknown>) => MaybePromise<Result>,
): Promise<Result> {
  return withTimeout(timeoutOf(scope, judged.tool), (signal) =>
    hook(judged.value, callInfo(scope, judged, signal)),
  );
}

/** A call whose arguments fit its tool. */
export interface Judged {
  call: Call;
  tool: Tool<unknown>;
  /** The arguments as they are stored and shown. */
  input: unknown;
  /** The arguments as the tool receives them. */
  value: unknown;
  /** `value` as JSON, where the schema transforms `input`. */
  transformed?: unknown;
  /** The context as the tool receives it. */
  context: unknown;
}
