import { limitsOf } from "../budget/ask.ts";
import { settleDay } from "../budget/daily.ts";
import { fromNanos, toNanos } from "../budget/money.ts";
import { reserveRequest } from "../budget/reserve.ts";
import type { ModelFault, ModelReply } from "../model/model.ts";
import type { Runtime } from "../runtime.ts";
import { DAY, MINUTE } from "../util/duration.ts";
import { describeError } from "../util/text.ts";
import { backoff, jitter, withSignal, withTimeout } from "../util/time.ts";
import type { EntryOf } from "./entries.ts";
import type { Lease } from "./lease.ts";
import { LOOK, type Move, type Turn } from "./turn.ts";

const DEFAULT_TIMEOUT_MS = 5 * MINUTE;
const RETRY_MS = { first: 500, max: 5 * MINUTE };
const INSTRUCTIONS_TIMEOUT_MS = 5000;
const MAX_OUTAGE_MS = DAY;

/** Reserves the worst case of one model call, makes it, and settles on what it used. */
export async function askModel(turn: Turn): Promise<Move> {
  const { rt, lease, agent } = turn;
  const instructions = await instructionsOf(turn);
  const refused = await reserveRequest(turn, instructions);
  if (refused) return refused;
  const { request, messages, used } = lease.state;
  if (!request) return LOOK;

  turn.did = "model call";
  if (lease.interrupted.aborted) {
    const cause = `The request was not sent: ${describeError(lease.interrupted.reason)}.`;
    settleFault(rt, lease, request, { kind: "fault", cause, passing: true, mayBeBilled: false });
    return LOOK;
  }
  const timeout = Math.min(
    agent.budget.perStep.time ?? DEFAULT_TIMEOUT_MS,
    limitsOf(turn).time - used.workMs,
  );
  const result = await withSignal(
    timeout,
    (signal) =>
      agent.client.complete({
        instructions,
        messages,
        // An agent without tools can run on a server that takes none.
        tools:
          agent.tools.length > 0 || lease.state.created.input.stored || lease.state.created.thread
            ? agent.offered.specs
            : [],
        maxOutputTokens: request.outputTokens,
        cacheKey: turn.runId,
        signal,
      }),
    lease.interrupted,
  );
  if (result.kind === "reply") settleReply(turn, request, result);
  else settleFault(rt, lease, request, result);
  return LOOK;
}

async function instructionsOf({ agent: { instructions }, context }: Turn): Promise<string> {
  if (typeof instructions === "string") return instructions;
  const text = await withTimeout(INSTRUCTIONS_TIMEOUT_MS, () => instructions(context));
  if (typeof text !== "string")
    throw new Error(`the agent's instructions function returned ${typeof text}, not text.`);
  return text;
}

function settleReply({ lease, agent }: Turn, request: EntryOf<"model.requested">, reply: ModelReply): void {
  const { message, usage } = reply;
  const finish =
    reply.finish === "complete" && message.calls.length === 0 && !message.text.trim()
      ? "empty"
      : reply.finish;
  const cost = usage ? agent.client.cost(usage, request.at) : request.usd;
  const usd = cost === null ? null : fromNanos(toNanos(cost));
  lease.record({ type: "model.replied", finish, message, usage, usd }, { changes: settleDay(request, usd) });
}

function settleFault(
  rt: Runtime,
  lease: Lease,
  request: EntryOf<"model.requested">,
  fault: ModelFault,
): void {
  const now = rt.now();
  const { since = now, faults = 0 } = lease.state.outage ?? {};
  // Tries that cost money are spread out twice as fast.
  const doublings = fault.mayBeBilled ? 2 * faults : faults;
  const delay = Math.max(
    fault.retryAfterMs ?? 0,
    jitter(backoff(doublings + 1, RETRY_MS.first, RETRY_MS.max)),
  );
  const givesUp = now - since >= MAX_OUTAGE_MS;
  lease.record(
    {
      type: "model.failed",
      cause: fault.passing && givesUp ? `The model kept failing for 24 hours. ${fault.cause}` : fault.cause,
      billed: fault.mayBeBilled,
      retryAt: fault.passing && !givesUp ? now + Math.ceil(Math.min(delay, MAX_OUTAGE_MS)) : undefined,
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
