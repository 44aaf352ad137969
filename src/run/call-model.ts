import { limitsOf } from "../budget/ask.ts";
import { fromNanos, toNanos } from "../budget/money.ts";
import { settle } from "../budget/purses.ts";
import { reserveRequest } from "../budget/reserve.ts";
import type { Message, ModelFault, ModelReply, ModelRequest } from "../model/model.ts";
import { withSafeReasoning } from "../model/reasoning.ts";
import { asKept } from "../records/redaction.ts";
import type { ConnectedModel, Runtime } from "../runtime.ts";
import { MINUTE } from "../util/duration.ts";
import { describeError } from "../util/text.ts";
import { withSignal } from "../util/time.ts";
import type { EntryOf } from "./entries.ts";
import type { Lease } from "./lease.ts";
import { afterFault } from "./model-fault.ts";
import { LOOK, type Move, type Turn } from "./turn.ts";

const DEFAULT_TIMEOUT_MS = 5 * MINUTE;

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
    turn.lease.record(afterFault(turn, prompt, result), {
      changes: settle(request, result.mayBeBilled ? request.usd : 0),
    });
    return LOOK;
  }
  const { usage } = result;
  const message = withSafeReasoning(result.message, turn.secrets.redact, asKept(turn));
  const finish =
    result.finish === "complete" && message.calls.length === 0 && !message.text.trim()
      ? "empty"
      : result.finish;
  const cost = usage ? prompt.model.client.cost(usage, request.at) : request.usd;
  const usd = cost === null ? null : fromNanos(toNanos(cost));
  turn.lease.record(
    { type: "model.replied", finish, message, usage, usd },
    { changes: settle(request, usd) },
  );
  return result;
}

async function send(turn: Turn, prompt: Prompt, request: Request): Promise<ModelReply | ModelFault> {
  const { lease, agent, state, runId } = turn;
  const { model, instructions, tools, settings, purpose } = prompt;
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
        purpose,
        turn: state.replies + 1,
        maxOutputTokens: request.outputTokens,
        cacheKey: runId,
        asKept: asKept(turn),
        signal,
      }),
    lease.interrupted,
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
    { changes: settle(request, request.usd) },
  );
}
