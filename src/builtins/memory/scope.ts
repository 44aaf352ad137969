import type { RunInfo } from "../../capabilities/run-info.ts";
import type { Scope } from "./entries.ts";

/** Who shares a memory: all runs of the agent, those of one thread, or those with one key in their context. */
export type MemoryScope<Context> = "agent" | "thread" | ((context: Context) => unknown);

/** What a template string makes of a value that is missing or is no key. */
const STRINGIFIED_NOTHING = /\b(undefined|null|NaN)\b|\[object /;

export const kindOf = (given: MemoryScope<unknown>): Scope["kind"] =>
  typeof given === "function" ? "context" : given;

/** Undefined without a usable key: all such runs would otherwise share one scope. */
export function scopeOf(given: MemoryScope<unknown>, run: RunInfo<unknown>): Scope | undefined {
  const key = typeof given === "function" ? given(run.context) : run[given];
  const usable = given === "agent" ? run.agent : keyOf(key);
  return usable === undefined ? undefined : { kind: kindOf(given), key: usable };
}

export function keyOf(key: unknown): string | undefined {
  // Two ids beyond the safe integers can round to one number.
  const usable =
    typeof key === "string" ? key.trim() !== "" && !STRINGIFIED_NOTHING.test(key) : Number.isSafeInteger(key);
  return usable ? String(key) : undefined;
}
