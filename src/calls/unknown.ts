import { requestApproval } from "../approvals/request.ts";
import { kitOf } from "../capabilities/kit.ts";
import type { Reconciled } from "../definitions/tool.ts";
import { OPERATOR } from "../people/identity.ts";
import { asKept } from "../records/redaction.ts";
import type { Wait } from "../run/entries.ts";
import type { Call } from "../run/state.ts";
import type { Turn } from "../run/turn.ts";
import { DAY } from "../util/duration.ts";
import { describeError } from "../util/text.ts";
import { delayedEntry, MAX_TRIES, nextTryAt } from "./failure.ts";
import { finishedEntry, giveUpEntry } from "./finish.ts";
import { checkArguments, isBarred } from "./gate.ts";
import { callHook, type Judged } from "./invoke.ts";
import { keepWriteResult } from "./result.ts";

const QUESTION_LASTS_MS = 30 * DAY;

/** Works on a write whose outcome is unknown. Resolves to a wait, or to nothing if the call has changed. */
export async function resolveUnknown(turn: Turn, call: Call): Promise<Wait | undefined> {
  const { rt, lease } = turn;
  const { cancelled } = lease.state;
  const settlesAt = call.write?.settlesAt ?? 0;
  const waitUntil = (until: number): Wait => ({
    for: "outcome",
    reason: `It is not known whether ${call.tool} happened.`,
    until,
  });

  if (!cancelled) {
    if (call.approval && rt.now() >= call.approval.expiresAt) return void lease.propose(giveUpEntry(call));
    const until = call.approval?.expiresAt ?? (call.verdict ? settlesAt : (call.retryAt ?? 0));
    if (rt.now() < until) return waitUntil(until);
  }

  // "It did not" is good only if nothing could still have been under way when the look began.
  const settled = rt.now() >= settlesAt;
  const found = await lookUp(turn, call);
  if (found?.happened === true) {
    const result = await keepWriteResult(
      turn,
      found.judged,
      found.result ?? (call.step ? undefined : "It happened."),
    );
    return void lease.record(finishedEntry(call, "done", result, "reconcile"));
  }
  const witness = found?.happened === false ? "reconcile" : call.verdict?.by;
  if (witness && settled) return void lease.propose({ type: "call.cleared", call: call.id, by: witness });
  if (cancelled) return void lease.propose(giveUpEntry(call));
  if (witness)
    return void lease.propose(delayedEntry(call, "not found yet, and it may be under way", settlesAt));
  if (found && "error" in found && call.failures + 1 < MAX_TRIES) {
    return void lease.propose(
      delayedEntry(call, `reconcile: ${found.error}`, nextTryAt(call, rt.now()), { counts: true }),
    );
  }
  const { approvers = [OPERATOR], contacts, channel } = call.lastAsked ?? {};
  const terms = { approvers, contacts, channel, quorum: 1, expiresAt: rt.now() + QUESTION_LASTS_MS };
  const fixed = call.fixed ?? { input: null, digest: "" };
  return void requestApproval(turn, { kind: "outcome", call: call.id, tool: call.tool, fixed }, terms);
}

/** Resolves to nothing if the tool has no way to look. */
async function lookUp(
  turn: Turn,
  call: Call,
): Promise<(Reconciled & { judged: Judged }) | { happened?: never; error: string } | undefined> {
  const reconcile = kitOf(turn).tools.get(call.tool)?.reconcile;
  if (!reconcile) return undefined;
  try {
    const judged = await checkArguments(turn, call);
    if (isBarred(judged)) return undefined;
    const found = await callHook(turn, judged, reconcile);
    return typeof Object(found).happened === "boolean"
      ? { ...found, judged }
      : { error: "it must return { happened: true or false }" };
  } catch (error) {
    return { error: describeError(error, asKept(turn)) };
  }
}
