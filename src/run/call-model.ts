import { limitsOf } from "../budget/ask.ts";
import { settleDay } from "../budget/daily.ts";
import { fromNanos, toNanos } from "../budget/money.ts";
import { reserveRequest } from "../budget/reserve.ts";
import type { Message, ModelFault, ModelReply, ModelRequest } from "../model/model.ts";
import type { ConnectedModel, Runtime } from "../runtime.ts";
import { DAY, MINUTE, SECOND } from "../util/duration.ts";
import { describeError } from "../util/text.ts";
import { backoff, jitter, withSignal } from "../util/time.ts";
import type { EntryOf } from "./entries.ts";
import type { Lease } from "./lease.ts";
import { LOOK, type Move, type Turn } from "./turn.ts";

const DEFAULT_TIMEOUT_MS = 5 * MINUTE;
const RETRY_MS = { first: 500, max: 5 * MINUTE };
const MAX_OUTAGE_MS = DAY;
/** The fallback takes over at the second fault in a row, or at once from a model that asks for a longer wait. */
const WORTH_WAITING_MS = 10 * SECOND;

type Request = EntryOf<"model.requested">;

export interface Prompt extends Pick<ModelRequest, "instructions" | "tools" | "settings"> {
  model: ConnectedModel;
  purpose?: "summary";
  preamble: string;
  /** The most that the input can be, and what it probably is. */
  inputTokens: number;
  likelyTokens?: number;
  /** The cap, before the budget lowers it. */
  outputTokens: number;
  /** Asked once the reservation is stored, which is when the inbox joins the transcript. */
  messages(): Promise<readonly Message[]>;
}

/** Reserves the worst case of one model call, makes it, and settles on what it used. */
export async function callModel(turn: Turn, prompt: Prompt): Promise<ModelReply | Move> {
  const refused = await reserveRequest(turn, prompt);
  if (refused) return refused;
  const { request } = turn.state;
  if (!request) return LOOK;

  turn.did = "model call";
  const result = await send(turn, prompt, request);
  if (result.kind === "fault") {
    settleFault(turn, prompt, request, result);
    return LOOK;
  }
  const { message, usage } = result;
  const finish =
    result.finish === "complete" && message.calls.length === 0 && !message.text.trim()
      ? "empty"
      : result.finish;
  const cost = usage ? prompt.model.client.cost(usage, request.at) : request.usd;
  const usd = cost === null ? null : fromNanos(toNanos(cost));
  turn.lease.record(
    { type: "model.replied", finish, message, usage, usd },
    { changes: settleDay(request, usd) },
  );
  return result;
}

async function send(turn: Turn, prompt: Prompt, request: Request): Promise<ModelReply | ModelFault> {
  const { lease, agent, state, runId } = turn;
  const { model, instructions, tools, settings } = prompt;
  let messages: readonly Message[];
  try {
    messages = await prompt.messages();
    lease.interrupted.throwIfAborted();
  } catch (error) {
    return {
      kind: "fault",
      cause: `The request was not sent: ${describeError(error)}.`,
      passing: true,
      mayBeBilled: false,
    };
  }
  const timeout = Math.min(
    agent.budget.perStep.time ?? DEFAULT_TIMEOUT_MS,
    limitsOf(turn).time - state.used.workMs,
  );
  return withSignal(
    timeout,
    (signal) =>
      model.client.complete({
        instructions,
        messages,
        tools,
        settings,
        maxOutputTokens: request.outputTokens,
        cacheKey: runId,
        signal,
      }),
    lease.interrupted,
  );
}

function settleFault(
  { rt, lease, agent, state }: Turn,
  prompt: Prompt,
  request: Request,
  fault: ModelFault,
): void {
  const now = rt.now();
  const { since = now, faults = 0 } = state.outage ?? {};
  const { fallback } = agent.models;
  const isFallback = prompt.model === fallback;
  const told = fault.retryAfterMs ?? 0;
  const toFallback =
    fallback !== undefined && !isFallback && fault.passing && (faults > 0 || told > WORTH_WAITING_MS);
  // Tries that cost money are spread out twice as fast.
  const pause = jitter(backoff((fault.mayBeBilled ? 2 * faults : faults) + 1, RETRY_MS.first, RETRY_MS.max));
  const delay =
    fault.overflow || (toFallback && faults < 2)
      ? 0
      : toFallback || isFallback
        ? pause
        : Math.max(told, pause);
  // A fallback that is set up wrongly must not fail a run that the main model could still finish.
  const passes = fault.passing || isFallback || (fault.overflow === true && !prompt.purpose);
  const givesUp = now - since >= MAX_OUTAGE_MS;
  lease.record(
    {
      type: "model.failed",
      cause: passes && givesUp ? `The model kept failing for 24 hours. ${fault.cause}` : fault.cause,
      billed: fault.mayBeBilled,
      retryAt: passes && !givesUp ? now + Math.ceil(Math.min(delay, MAX_OUTAGE_MS)) : undefined,
      toFallback: toFallback || (isFallback && fault.overflow) || undefined,
      overflowedAt: fault.overflow ? prompt.likelyTokens : undefined,
    },
    { changes: settleDay(request, fault.mayBeBilled ? request.usd : 0) },
  );
}

/**
 * The worker that made the request is gone, so its reservation is kept as an estimate. As a proposal this
 * would be dropped whenever the day refuses the next reservation, and the run would wait for itself.
 */
export function settleLostRequest(rt: Runtime, lease: Lease): void {
  const { request } = lease.state;
  if (!request) return;
  lease.record(
    {
      type: "model.failed",
      cause: "The worker was lost during the model call.",
      billed: true,
      retryAt: rt.now(),
    },
    { changes: settleDay(request, request.usd) },
  );
}
