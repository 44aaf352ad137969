import { toNanos } from "../budget/money.ts";
import { withoutReasoning } from "../model/reasoning.ts";
import { MINUTE } from "../util/duration.ts";
import type { EntryOf } from "./entries.ts";
import { newCall } from "./fold-calls.ts";
import { reopenChecks } from "./fold-done.ts";
import { type RunState, type Said, say } from "./state.ts";

/** Then the main model gets another try. */
const FALLBACK_FOR_MS = 5 * MINUTE;
/** Below this, an overflow says more about the input than about the window. */
const MIN_WINDOW_TOKENS = 2000;

const NOT_DELIVERED =
  "Your last reply has not been delivered, since more came meanwhile. Only your final reply will be, so let it cover everything.";

/** What joins the transcript with the next request. Its reservation must count all of it. */
export function unsent({ conclusion, steered, unreadEvents, inbox }: RunState): Said[] {
  const isOvertaken = conclusion && (steered || unreadEvents.length > 0);
  return isOvertaken ? [{ role: "user", text: NOT_DELIVERED }, ...inbox] : inbox;
}

export function applyRequest(state: RunState, request: EntryOf<"model.requested">): void {
  state.request = request;
  state.used.turns++;
  state.busy.calls++;
  if (request.purpose) return;
  reopenChecks(state);
  if (state.steered || state.unreadEvents.length > 0) state.staleTurns = 0;
  for (const message of unsent(state)) say(state, message);
  state.inbox = [];
  state.unreadEvents = [];
  state.steered = false;
  state.conclusion = undefined;
  state.hooksRun.delete("afterRun");
}

function closeRequest(state: RunState): EntryOf<"model.requested"> {
  const { request } = state;
  if (!request) throw new Error("The journal answers a model request that was never made.");
  state.request = undefined;
  state.busy.calls = 0;
  return request;
}

function spend({ used }: RunState, usd: number | null, estimated: boolean): void {
  used.nanos = usd === null || used.nanos === null ? null : used.nanos + toNanos(usd);
  used.estimated ||= estimated;
}

export function applyReply(
  state: RunState,
  { at, finish, message, usage, usd }: EntryOf<"model.replied">,
): void {
  const { preamble, modelId, purpose, usd: reserved } = closeRequest(state);
  // A millionth of a dollar is rounding.
  if (usd !== null && reserved !== null && usd > reserved + 1e-6) state.overrun = { reserved, usd };
  spend(state, usd, !usage);
  state.used.inputTokens += usage?.input ?? 0;
  state.used.outputTokens += usage?.output ?? 0;
  if (state.outage?.toFallback) state.fallbackUntil = at + FALLBACK_FOR_MS;
  state.outage = undefined;
  if (purpose) {
    state.used.turns--;
    if (finish === "refused" || !message.text.trim()) state.failedSummaries.push(modelId);
    return;
  }
  if (usage) {
    // Reasoning is sent back unseen, so all of a kept reply's output counts as input next time.
    const tokens = usage.input + (finish === "complete" ? usage.output : 0);
    state.counted = { tokens, messages: state.messages.length, preamble, model: modelId };
  }
  state.overflows = 0;
  state.justCompacted = false;
  state.warned = false;
  state.hooksRun.delete("beforeModel");
  if (finish === "cut_off" || finish === "empty") {
    state.discarded.push(finish);
    return;
  }
  state.discarded = [];
  if (finish === "refused") {
    state.conclusion = { status: "failed", reason: `The model refused: ${message.text}` };
    return;
  }
  state.takeovers = [];
  say(state, { ...withoutReasoning(message), writer: modelId });
  state.replies++;
  const calls = message.calls.map((call, index) => newCall(`${state.replies}.${index + 1}`, call));
  state.calls = new Map(calls.map((call) => [call.id, call]));
  state.unfinishedCalls = calls.length;
  if (calls.length === 0) state.conclusion = { status: "succeeded", output: message.text };
}

export function applyFault(state: RunState, entry: EntryOf<"model.failed">): void {
  const { at, cause, billed, retryAt, toFallback, overflowedAt } = entry;
  const request = closeRequest(state);
  if (billed) spend(state, request.usd, true);
  else state.used.turns--;
  if (overflowedAt !== undefined) applyOverflow(state, request.modelId, overflowedAt);
  else if (!request.purpose) state.overflows = 0;
  if (retryAt !== undefined) {
    state.outage = {
      since: state.outage?.since ?? at,
      faults: (state.outage?.faults ?? 0) + 1,
      cause,
      retryAt,
      toFallback,
    };
  } else if (request.purpose) state.failedSummaries.push(request.modelId);
  else state.conclusion = { status: "failed", reason: cause };
}

function applyOverflow(state: RunState, modelId: string, tokens: number): void {
  state.overflows++;
  state.justCompacted = false;
  // With media it may have been a limit on bytes, which says nothing of the window.
  if (state.mediaBytes > 0) return;
  const smallest = Math.min(tokens, state.overflowedAt.get(modelId) ?? tokens);
  state.overflowedAt.set(modelId, Math.max(MIN_WINDOW_TOKENS, smallest));
}

export function applyCompaction(state: RunState, { keep, text }: EntryOf<"context.compacted">): void {
  const [input, ...rest] = state.messages;
  state.messages = [];
  state.mediaBytes = 0;
  for (const message of [
    ...(input ? [input] : []),
    { role: "user", text } as const,
    ...rest.slice(rest.length - keep),
  ])
    say(state, message);
  state.summary = text;
  state.justCompacted = true;
  state.failedSummaries = [];
  state.counted = undefined;
}
