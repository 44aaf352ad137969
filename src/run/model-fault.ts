import type { ModelFault } from "../model/model.ts";
import { DAY, MINUTE, SECOND } from "../util/duration.ts";
import { backoff, jitter } from "../util/time.ts";
import type { Prompt } from "./call-model.ts";
import type { NewEntry } from "./entries.ts";
import type { Turn } from "./turn.ts";

const RETRY_MS = { first: 500, max: 5 * MINUTE };
const MAX_OUTAGE_MS = DAY;
/** The fallback takes over at the second fault in a row, or at once from a model that asks for a longer wait. */
const WORTH_WAITING_MS = 10 * SECOND;

interface Retry {
  inMs: number;
  toFallback?: boolean;
  overflowedAt?: number;
}

/** The entry for a fault, which says whether, when and on which model the run tries again. */
export function afterFault(turn: Turn, prompt: Prompt, fault: ModelFault): NewEntry {
  const now = turn.rt.now();
  const failed = { type: "model.failed", cause: fault.cause, billed: fault.mayBeBilled } as const;
  const retry = retryFor(turn, prompt, fault);
  if (!retry) return failed;
  if (now - (turn.state.outage?.since ?? now) >= MAX_OUTAGE_MS)
    return { ...failed, cause: `The model kept failing for 24 hours. ${fault.cause}` };
  const { inMs, ...rest } = retry;
  return { ...failed, ...rest, retryAt: now + Math.ceil(Math.min(inMs, MAX_OUTAGE_MS)) };
}

function retryFor({ agent, state }: Turn, prompt: Prompt, fault: ModelFault): Retry | undefined {
  const { fallback, summary } = agent.models;
  const isFallback = prompt.model === fallback;
  // Another model writes the summary, or the case record does without.
  if (prompt.model === summary || (prompt.purpose && fault.overflow)) return undefined;
  const nothingWasCompacted = state.overflows > 0 && !state.justCompacted;
  if (fault.overflow && !nothingWasCompacted)
    return { inMs: 0, overflowedAt: prompt.likelyTokens, toFallback: isFallback || undefined };

  const faults = state.outage?.faults ?? 0;
  // Tries that cost money are spread out twice as fast.
  const pause = jitter(backoff((fault.mayBeBilled ? 2 * faults : faults) + 1, RETRY_MS.first, RETRY_MS.max));
  // A fallback that is set up wrongly must not fail a run that the main model could still finish.
  if (isFallback) return { inMs: pause };
  if (!fault.passing) return undefined;
  const told = fault.retryAfterMs ?? 0;
  if (fallback && (faults > 0 || told > WORTH_WAITING_MS))
    return { inMs: faults < 2 ? 0 : pause, toFallback: true };
  return { inMs: Math.max(told, pause) };
}
