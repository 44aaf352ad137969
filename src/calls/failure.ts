import { changesWorld } from "../definitions/tool.ts";
import { asKept } from "../records/redaction.ts";
import type { NewEntry } from "../run/entries.ts";
import type { Call } from "../run/state.ts";
import type { Scope } from "../run/turn.ts";
import { MINUTE, SECOND } from "../util/duration.ts";
import { describeError } from "../util/text.ts";
import { backoff, jitter } from "../util/time.ts";
import { notDoneEntry } from "./finish.ts";
import { isToolError } from "./tool-error.ts";

/** For a read, and for a tool's functions other than `run`. */
export const MAX_TRIES = 3;
export const MAX_DELAYS = 20;
const MIN_DELAY_MS = 100;

export function delayedEntry(
  call: Call,
  cause: string,
  retryAt: number,
  { counts = false, mayHaveLanded = false } = {},
): Extract<NewEntry, { type: "call.delayed" }> {
  return { type: "call.delayed", call: call.id, cause, retryAt: Math.ceil(retryAt), counts, mayHaveLanded };
}

export const nextTryAt = (call: Call, now: number): number =>
  now + jitter(backoff(call.failures + 1, SECOND / 4, 10 * MINUTE));

/** What follows an error from code that changes nothing: a read, or a function before `run`. */
export function afterHarmlessError(scope: Scope, call: Call, error: unknown): NewEntry {
  const [cause, now] = [describeError(error, asKept(scope)), scope.rt.now()];
  if (isToolError(error)) {
    if (error.retryAfterMs === undefined || call.delays >= MAX_DELAYS)
      return notDoneEntry(call, "failed", `Error: ${cause}`);
    const retryAt = now + Math.max(error.retryAfterMs, MIN_DELAY_MS);
    return { ...delayedEntry(call, cause, retryAt), needsPerson: error.needsPerson };
  }
  if (call.failures + 1 >= MAX_TRIES) return notDoneEntry(call, "failed", `Error: ${cause}`);
  return delayedEntry(call, cause, nextTryAt(call, now), { counts: true });
}

/** What follows a throw or a timeout in `run`. */
export function afterRunError(scope: Scope, call: Call, error: unknown): NewEntry {
  if (!changesWorld(call.effect) || isToolError(error)) return afterHarmlessError(scope, call, error);
  const [cause, now] = [describeError(error, asKept(scope)), scope.rt.now()];
  if (call.effect === "write") return { type: "call.unknown", call: call.id, cause };
  return delayedEntry(call, cause, nextTryAt(call, now), { counts: true, mayHaveLanded: true });
}

/** What follows for a call that was running when its worker was lost. Takeovers bound these retries. */
export function afterCrash(call: Call, now: number): NewEntry {
  const cause = "the worker was lost during the call";
  if (call.effect === "write") return { type: "call.unknown", call: call.id, cause };
  return delayedEntry(call, cause, now, { mayHaveLanded: call.effect === "idempotent" });
}
