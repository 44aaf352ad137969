import { requestApproval, waitFor } from "../approvals/request.ts";
import { isSatisfied, type Terms } from "../approvals/rule.ts";
import { outOfCalls, outOfTime } from "../budget/ask.ts";
import { toolOf } from "../capabilities/kit.ts";
import { alertOnce } from "../channels/routes.ts";
import { awaitChild } from "../children/family.ts";
import { SetupError } from "../definitions/setup-error.ts";
import { changesWorld } from "../definitions/tool.ts";
import { asKept } from "../records/redaction.ts";
import type { NewEntry, Outcome, Wait } from "../run/entries.ts";
import { writeKey } from "../run/fold-continued.ts";
import type { Call } from "../run/state.ts";
import { RunEnds, type Turn } from "../run/turn.ts";
import { HOUR } from "../util/duration.ts";
import { describeError } from "../util/text.ts";
import { afterCrash, afterHarmlessError } from "./failure.ts";
import { finishedEntry, NOT_AWAITED, notDoneEntry } from "./finish.ts";
import { checkAllowed, checkArguments, fix, isBarred, ruleFor } from "./gate.ts";
import type { Judged } from "./invoke.ts";
import { previewOf } from "./preview.ts";
import { resolveUnknown } from "./unknown.ts";

/** Services keep an idempotency key for 24 hours at least. */
const KEY_LASTS_MS = 23 * HOUR;
const MAX_RERUNS = 5;

/** What the calls before this one, in the same turn, mean for it. */
export interface Ahead {
  /** An earlier write that did not happen, or a question whose answer the model has not seen. */
  undone?: Call;
  /** Whether an earlier call has ended the run. */
  halted: boolean;
  /** What is left of `budget.toolCalls` once they have started. */
  callsLeft: number;
  /** Whether the caller asks for the approval itself, along with others. */
  gathers?: boolean;
}

export type Standing =
  | { is: "finished" }
  | { is: "waiting"; wait: Wait }
  | { is: "ready"; judged: Judged }
  | { is: "asking"; judged: Judged; terms: Terms };

/** Takes a call as far as it can go without being run. */
export async function review(turn: Turn, call: Call, ahead: Ahead): Promise<Standing> {
  while (!call.finished) {
    const next = await reviewOnce(turn, call, ahead);
    if (next && "type" in next) turn.lease.propose(next);
    else if (next) return next;
  }
  return { is: "finished" };
}

async function reviewOnce(turn: Turn, call: Call, ahead: Ahead): Promise<Standing | NewEntry | undefined> {
  const now = turn.rt.now();
  if (call.verdict?.happened) {
    const { by, result = { text: `It happened, as ${by} has confirmed. Its result is not known.` } } =
      call.verdict;
    return finishedEntry(call, "done", result, by);
  }
  const answered = call.decisions.find(({ decision }) => decision === "answer");
  if (answered) return finishedEntry(call, "done", { text: `${answered.by} answered: ${answered.answer}` });
  if (call.child) {
    const next = await awaitChild(turn, call, call.child);
    return "type" in next ? next : { is: "waiting", wait: next };
  }
  // This worker waits for whatever it starts, so a running call is a lost worker's.
  if (call.phase === "running") return afterCrash(call, now);
  if (call.phase === "unknown") {
    const wait = await resolveUnknown(turn, call);
    return wait && { is: "waiting", wait };
  }
  const obstacle = obstacleTo(turn, call, ahead);
  if (obstacle) return notDoneEntry(call, ...obstacle);
  if (call.approval) return { is: "waiting", wait: waitFor(turn, call.approval) };
  if (call.retryAt !== undefined && call.retryAt > now) {
    return {
      is: "waiting",
      wait: { for: "retry", reason: `${call.tool}: ${call.cause}`, until: call.retryAt },
    };
  }
  try {
    return await passGate(turn, call, ahead);
  } catch (error) {
    if (error instanceof RunEnds) throw error;
    if (error instanceof SetupError) {
      const problem = `Nobody can be asked to approve ${call.tool}: ${error.message}`;
      await alertOnce(turn.rt, ["no approver", turn.agent.name, problem], `${problem} (${turn.runId})`);
      return notDoneEntry(call, "no_approver", `Error: ${problem}`);
    }
    turn.rt.log("error", "A tool's rule threw.", {
      runId: turn.runId,
      agent: turn.agent.name,
      tool: call.tool,
      cause: describeError(error, asKept(turn)),
    });
    return afterHarmlessError(turn, call, error);
  }
}

function obstacleTo(turn: Turn, call: Call, ahead: Ahead): [Outcome, string] | undefined {
  const { rt, state } = turn;
  const tool = toolOf(turn, call);
  const denial = call.decisions.find(({ decision }) => decision === "deny");
  if (denial)
    return [
      "denied",
      tool?.isQuestion ? `${denial.by} declined to answer.` : `Not run: ${denial.by} denied it.`,
    ];
  if (state.cancelled) return ["skipped", "Not run: the run was cancelled."];
  if (ahead.halted) return ["skipped", call.step ? NOT_AWAITED : "Not run: the run is ending."];
  // The first row of a table to expire closes it for the rest.
  if (
    call.approval
      ? rt.now() >= call.approval.expiresAt
      : call.lastAsked?.closed?.how === "expired" && call.lastAsked.rows
  )
    return [
      "expired",
      tool?.isQuestion ? "Nobody answered in time." : "Not run: nobody approved it in time.",
    ];
  const late = outOfTime(turn);
  if (late) return ["over_budget", late];

  // A try that may have landed is seen through, whatever has changed since, for as long as that is safe.
  if (call.uncertainSince !== undefined) {
    if (tool?.effect !== "idempotent") return ["failed", "the tool is no longer idempotent."];
    return rt.now() - call.uncertainSince >= KEY_LASTS_MS
      ? ["failed", "it kept failing for 23 hours."]
      : undefined;
  }
  if (call.timesCleared > MAX_RERUNS)
    return ["failed", `Error: it did not happen in ${call.timesCleared} tries: ${call.cause}`];
  if (state.steered && !(tool?.effect === "read" && tool.approval === false && !call.lastAsked)) {
    return [
      "skipped",
      "Not run: a new message changed the request. Read it, and call again if this is still needed.",
    ];
  }
  if (ahead.undone && tool && tool.effect !== "read" && !call.approved) {
    const why =
      ahead.undone.lastAsked?.kind === "question"
        ? "you had not seen the answer"
        : `the earlier call to ${ahead.undone.tool} did not happen`;
    return ["skipped", `Not run: ${why}. Call again if this is still needed.`];
  }
  return undefined;
}

async function passGate(turn: Turn, call: Call, ahead: Ahead): Promise<Standing | NewEntry | undefined> {
  const checked = await checkArguments(turn, call);
  const judged = isBarred(checked) ? checked : await checkAllowed(turn, checked);
  if (isBarred(judged)) return notDoneEntry(call, judged.outcome, judged.text);
  if (turn.state.doneBefore?.has(writeKey({ tool: call.tool, input: judged.input })))
    return notDoneEntry(call, "skipped", "Not run: exactly this was done before the run was continued.");
  if (
    turn.agent.mode === "suggest" &&
    changesWorld(judged.tool.effect) &&
    call.uncertainSince === undefined
  ) {
    return {
      ...finishedEntry(call, "proposed", { text: "Not run: it is recorded as a proposal." }),
      proposal: fix(turn, judged),
    };
  }
  if (call.firstStartedAt === undefined && ahead.callsLeft <= 0) {
    return notDoneEntry(call, "over_budget", outOfCalls(turn));
  }
  const rule = call.approved ? null : await ruleFor(turn, judged);
  if (!rule || isSatisfied(rule, call.votes)) return { is: "ready", judged };
  if (ahead.gathers) return { is: "asking", judged, terms: rule };
  const kind = judged.tool.isQuestion ? "question" : "action";
  const preview = await previewOf(turn, judged);
  requestApproval(turn, { kind, call: call.id, tool: call.tool, fixed: fix(turn, judged), preview }, rule);
  return undefined;
}
