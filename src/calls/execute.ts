import { limitsOf } from "../budget/ask.ts";
import { appendArrival } from "../run/arrivals.ts";
import type { Content } from "../run/entries.ts";
import { operationId } from "../run/ids.ts";
import { patiently } from "../run/lease.ts";
import type { Turn } from "../run/turn.ts";
import { StorageError } from "../storage/store.ts";
import { MINUTE, SECOND } from "../util/duration.ts";
import { toText } from "../util/json.ts";
import { describeError, MB } from "../util/text.ts";
import { backoff, withTimeout } from "../util/time.ts";
import { afterRunError, delayedEntry, MAX_DELAYS } from "./failure.ts";
import { finishedEntry } from "./finish.ts";
import { fix } from "./gate.ts";
import { callInfo, type Judged, timeoutOf } from "./invoke.ts";
import { keepText, MAX_INLINE_BYTES, previewOnly } from "./stored-text.ts";
import { isToolError } from "./tool-error.ts";

/** A write starts within this of its intent, or not at all. */
const START_WITHIN_MS = 5 * SECOND;
/** After its timeout, for a request that is still on its way and for clocks that disagree. */
const GRACE_MS = 10 * SECOND;
/** Shared by a turn's results, which bounds both its commit and its share of the model's window. */
const INLINE_BYTES_A_TURN = MB;
const STORAGE_RETRY_MS = { first: 5 * SECOND, max: 30 * MINUTE };

export function proposeIntent(turn: Turn, judged: Judged): void {
  const { call, tool } = judged;
  const write =
    tool.effect === "read"
      ? undefined
      : {
          operationId: operationId(turn.runId, call.id),
          ...fix(turn, judged),
          settlesAt: turn.rt.now() + START_WITHIN_MS + timeoutOf(turn, tool) + GRACE_MS,
        };
  turn.lease.propose({ type: "call.started", call: call.id, tool: tool.name, effect: tool.effect, write });
}

/** Runs a read whose intent is stored, and records what came of it. */
export async function runRead(turn: Turn, judged: Judged): Promise<void> {
  const { rt, lease } = turn;
  const { call, tool } = judged;
  const timeout = Math.min(timeoutOf(turn, tool), Math.max(1, limitsOf(turn).time - lease.state.used.workMs));
  let result: unknown;
  try {
    result = await withTimeout(timeout, (signal) => run(turn, judged, signal), lease.interrupted);
  } catch (error) {
    return recordError(turn, judged, error);
  }
  try {
    lease.record(finishedEntry(call, "done", await keepResult(turn, result)));
  } catch (error) {
    if (!(error instanceof StorageError)) return recordError(turn, judged, error);
    rt.log("error", "A large result could not be stored.", { runId: turn.runId, cause: error.message });
    const retryAt = rt.now() + backoff(call.delays + 1, STORAGE_RETRY_MS.first, STORAGE_RETRY_MS.max);
    lease.record(
      call.delays < MAX_DELAYS
        ? delayedEntry(call, error.message, retryAt)
        : finishedEntry(call, "done", previewOnly(toText(result), error.message)),
    );
  }
}

/** Runs a write whose intent is stored. A cancel does not interrupt it: that would leave it unknown. */
export async function runWrite(turn: Turn, judged: Judged): Promise<void> {
  const { rt, lease } = turn;
  const { call, tool } = judged;
  const timeout = timeoutOf(turn, tool);
  const startBy = (call.write?.settlesAt ?? 0) - GRACE_MS - timeout;
  if (rt.now() > startBy)
    return lease.record(delayedEntry(call, "the worker was too slow to start it", rt.now()));

  let running: Promise<unknown> | undefined;
  let result: unknown;
  try {
    result = await withTimeout(timeout, (signal) => {
      running = run(turn, judged, signal);
      return running;
    });
  } catch (error) {
    // If it only timed out and does return, that settles it.
    running?.then((late) => recordLateResult(turn, call.id, late), ignore);
    return recordError(turn, judged, error);
  }
  lease.record(finishedEntry(call, "done", await keepWriteResult(turn, result)));
}

/** `run: () => fetch(...)` resolves whatever the status, and must not pass for done on an error. */
async function run(turn: Turn, judged: Judged, signal: AbortSignal): Promise<unknown> {
  const result = await judged.tool.run(judged.value, callInfo(turn, judged, signal));
  // By shape, since a server adapter may have replaced the global class.
  const { ok, status, headers, text } = Object(result) as Partial<Response>;
  if (typeof ok !== "boolean" || typeof text !== "function") return result;
  const body = await text.call(result).catch(() => "");
  if (ok) return body || `HTTP ${status}`;
  throw Object.assign(new Error(`HTTP ${status}: ${body}`), { status, headers });
}

const ignore = (): void => {};

function recordError(turn: Turn, judged: Judged, error: unknown): void {
  const { call, tool } = judged;
  let classified: unknown;
  try {
    if (!isToolError(error)) classified = tool.classify?.(error, callInfo(turn, judged, AbortSignal.abort()));
  } catch (thrown) {
    turn.rt.log("error", "A tool's classify threw.", {
      runId: turn.runId,
      tool: tool.name,
      cause: describeError(thrown),
    });
  }
  turn.lease.record(afterRunError(call, isToolError(classified) ? classified : error, turn.rt.now()));
}

function keepResult({ rt, runId, lease }: Turn, result: unknown): Promise<Content> {
  const inlineBytes = Math.min(MAX_INLINE_BYTES, Math.floor(INLINE_BYTES_A_TURN / lease.state.calls.size));
  return keepText(rt.blobs, runId, toText(result) || "(no result)", inlineBytes);
}

/** Never rejects: that the write happened must be recorded, even if what it returned can't be. */
export async function keepWriteResult(turn: Turn, result: unknown): Promise<Content> {
  try {
    return await patiently(turn.rt, () => keepResult(turn, result));
  } catch (error) {
    const cause = describeError(error);
    if (error instanceof StorageError) return previewOnly(toText(result), cause);
    return { text: `It was done, but its result could not be read: ${cause}` };
  }
}

async function recordLateResult(turn: Turn, call: string, late: unknown): Promise<void> {
  const { rt, runId } = turn;
  try {
    await appendArrival(rt, runId, { type: "call.landed", call, result: await keepWriteResult(turn, late) });
  } catch (error) {
    rt.log("warn", "Could not record a write's late reply.", { runId, call, cause: describeError(error) });
  }
}
