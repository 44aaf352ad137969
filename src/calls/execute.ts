import { redactError } from "../boundaries/redact.ts";
import { laneOf, limitsOf } from "../budget/ask.ts";
import { callUser } from "../capabilities/run-info.ts";
import { alertOnce } from "../channels/routes.ts";
import { Delegation, delegate } from "../children/delegate.ts";
import { changesWorld } from "../definitions/tool.ts";
import { asKept } from "../records/redaction.ts";
import { appendArrival } from "../run/arrivals.ts";
import { type Changes, ifAny } from "../run/changes.ts";
import type { Content } from "../run/entry-parts.ts";
import { operationId } from "../run/ids.ts";
import { patiently } from "../run/lease.ts";
import type { Turn } from "../run/turn.ts";
import { StorageError } from "../storage/store.ts";
import { MINUTE, SECOND } from "../util/duration.ts";
import { describeError } from "../util/text.ts";
import { backoff } from "../util/time.ts";
import { afterRunError, delayedEntry, MAX_DELAYS } from "./failure.ts";
import { finishedEntry } from "./finish.ts";
import { fix } from "./gate.ts";
import { callInfo, type Judged, timeoutOf } from "./invoke.ts";
import { keepResult, keepWriteResult, resultText } from "./result.ts";
import { previewOnly } from "./stored-text.ts";
import { isToolError } from "./tool-error.ts";

/** A write starts within this of its intent, or not at all. */
const START_WITHIN_MS = 5 * SECOND;
/** After its timeout, for a request that is still on its way and for clocks that disagree. */
const GRACE_MS = 10 * SECOND;
const STORAGE_RETRY_MS = { first: 5 * SECOND, max: 30 * MINUTE };

export function proposeIntent(turn: Turn, judged: Judged): void {
  const { call, tool } = judged;
  const write = changesWorld(tool.effect)
    ? {
        operationId: operationId(turn.runId, call.id),
        ...fix(turn, judged),
        settlesAt: turn.rt.now() + START_WITHIN_MS + timeoutOf(turn, tool) + GRACE_MS,
      }
    : undefined;
  // The marks go with the intent, since an error can carry what a result would have.
  turn.lease.propose({
    type: "call.started",
    call: call.id,
    tool: tool.name,
    effect: tool.effect,
    write,
    marks: ifAny(tool.marks),
  });
}

/** Runs a call whose intent is stored, and records what came of it. */
export const execute = (turn: Turn, judged: Judged): Promise<void> =>
  (changesWorld(judged.tool.effect) ? runWrite : runHarmless)(turn, judged);

async function runHarmless(turn: Turn, judged: Judged): Promise<void> {
  const { rt, lease } = turn;
  const { call, tool } = judged;
  const timeout = Math.min(
    timeoutOf(turn, tool),
    Math.max(1, limitsOf(turn).time - laneOf(turn).used.workMs),
  );
  const changes: Changes = {};
  let text: string | undefined;
  try {
    const result = await callUser(
      turn,
      timeout,
      (signal) => run(turn, judged, signal, changes),
      lease.interrupted,
    );
    if (result instanceof Delegation) return delegate(turn, call, result);
    if (tool.blocksRun) changes.lacking = turn.secrets.redact(String(result));
    text = await resultText(turn, judged, result, changes);
    recordDone(turn, judged, await keepResult(turn, judged, text), changes);
  } catch (error) {
    if (!(error instanceof StorageError)) return recordError(turn, judged, error, changes);
    rt.log("error", "A call could not reach storage.", {
      runId: turn.runId,
      agent: turn.agent.name,
      tool: tool.name,
      cause: error.message,
    });
    const retryAt = rt.now() + backoff(call.delays + 1, STORAGE_RETRY_MS.first, STORAGE_RETRY_MS.max);
    if (call.delays < MAX_DELAYS) lease.record(delayedEntry(call, error.message, retryAt));
    else if (text === undefined) await recordError(turn, judged, error, changes);
    else recordDone(turn, judged, previewOnly(text, error.message, asKept(turn)), changes);
  }
}

/** A cancel does not interrupt a write: that would leave it unknown. */
async function runWrite(turn: Turn, judged: Judged): Promise<void> {
  const { rt, lease } = turn;
  const { call, tool } = judged;
  const timeout = timeoutOf(turn, tool);
  const startBy = (call.write?.settlesAt ?? 0) - GRACE_MS - timeout;
  if (rt.now() > startBy)
    return lease.record(delayedEntry(call, "the worker was too slow to start it", rt.now()));

  const changes: Changes = {};
  let running: Promise<unknown> | undefined;
  let result: unknown;
  try {
    result = await callUser(turn, timeout, (signal) => {
      running = run(turn, judged, signal, changes);
      return running;
    });
  } catch (error) {
    // If it only timed out and does return, that settles it.
    running?.then((late) => recordLateResult(turn, judged, late), ignore);
    return recordError(turn, judged, error, changes);
  }
  recordDone(turn, judged, await keepWriteResult(turn, judged, result, changes), changes);
}

/** `run: () => fetch(...)` resolves whatever the status, and must not pass for done on an error. */
async function run(turn: Turn, judged: Judged, signal: AbortSignal, changes: Changes): Promise<unknown> {
  const result = await judged.tool.run(judged.value, callInfo(turn, judged, signal, changes));
  // By shape, since a server adapter may have replaced the global class.
  const { ok, status, headers, text } = Object(result) as Partial<Response>;
  if (typeof ok !== "boolean" || typeof text !== "function") return result;
  const body = await text.call(result).catch(() => "");
  if (ok) return body || `HTTP ${status}`;
  throw Object.assign(new Error(`HTTP ${status}: ${body}`), { status, headers });
}

const ignore = (): void => {};

function recordDone({ lease }: Turn, { call }: Judged, result: Content, changes: Changes): void {
  // A copy, since the tool may have left something running that changes more.
  lease.record({
    ...finishedEntry(call, "done", result),
    changes: ifAny(changes) && structuredClone(changes),
  });
}

async function recordError(turn: Turn, judged: Judged, error: unknown, { marks }: Changes): Promise<void> {
  const { call, tool } = judged;
  if (marks) turn.lease.record({ type: "run.marked", marks });
  const safe = (each: unknown): unknown => redactError(each, turn.secrets.redact);
  let classified: unknown;
  try {
    if (!isToolError(error)) classified = tool.classify?.(error, callInfo(turn, judged, AbortSignal.abort()));
  } catch (thrown) {
    turn.rt.log("error", "A tool's classify threw.", {
      runId: turn.runId,
      agent: turn.agent.name,
      tool: tool.name,
      cause: describeError(safe(thrown), asKept(turn)),
    });
  }
  const entry = afterRunError(turn, call, isToolError(classified) ? safe(classified) : error);
  if (entry.type === "call.finished" && !call.step)
    entry.result = { text: await resultText(turn, judged, entry.result.text) };
  turn.lease.record(entry);
  if (entry.type === "call.delayed" && entry.needsPerson) {
    const text = `${tool.name} of "${turn.agent.name}" waits for a person: ${entry.cause} (${turn.runId})`;
    await patiently(turn.rt, () =>
      alertOnce(turn.rt, ["blocked", turn.agent.name, tool.name, entry.cause], text, `calls to ${tool.name}`),
    );
  }
}

async function recordLateResult(turn: Turn, judged: Judged, late: unknown): Promise<void> {
  const { rt, runId } = turn;
  const call = judged.call.id;
  try {
    await appendArrival(rt, runId, {
      type: "call.landed",
      call,
      result: await keepWriteResult(turn, judged, late),
    });
  } catch (error) {
    rt.log("warn", "Could not record a write's late reply.", {
      runId,
      agent: turn.agent.name,
      call,
      cause: describeError(error),
    });
  }
}
