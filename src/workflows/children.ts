import { limitsOf } from "../budget/ask.ts";
import { dayKeyOf } from "../budget/purses.ts";
import { finishedEntry, NOT_AWAITED } from "../calls/finish.ts";
import { READ_STORED } from "../calls/stored-text.ts";
import { MAX_DEPTH } from "../children/delegate.ts";
import { recordChild } from "../children/start.ts";
import { readLessons } from "../lessons/active.ts";
import { outputOf } from "../records/view.ts";
import { appendArrival } from "../run/arrivals.ts";
import type { EntryOf } from "../run/entries.ts";
import { newRunId } from "../run/ids.ts";
import { bring, checkContext } from "../run/occurrence.ts";
import type { Child } from "../run/state.ts";
import { DAY } from "../util/duration.ts";
import { Refusal } from "../util/refusal.ts";
import { MODEL_ROLE } from "./ask-model.ts";
import { mayHaveWritten } from "./claims.ts";
import { keepValue } from "./keep.ts";
import { isWithinLimits, reachLimit } from "./limits.ts";
import { inLane, isAbandoned, type Round, waitsFor } from "./round.ts";
import { lineOf, type StepCall } from "./state.ts";
import { fromJsonText, toJsonText } from "./values.ts";

/** Notes what a child that is at work waits for. One that needs a person gives up its item's place. */
export async function awaitChild(round: Round, call: StepCall, child: Child): Promise<void> {
  const { rt, state, lease } = round.turn;
  if (!child.needs?.length) round.slots.hold(call);
  if (child.needs?.some(({ kind }) => kind === "outcome"))
    for (const above of lineOf(call)) round.stuck.add(above);
  const reason = `The step "${call.tool}" is at work, as ${child.runId}.`;
  waitsFor(round, { for: "child", reason, until: rt.now() + DAY });

  const how = state.cancelled ? "firmly" : "gently";

  if (!isAbandoned(round, call) || call.step.calledOff === how) return;
  await appendArrival(rt, child.runId, { type: "cancel.requested", gently: how === "gently" });
  lease.record({ type: "step.called_off", call: call.id, how });
}

/** Starts the child run of an agent's or a model's step, or ends the step with what that run came to. */
export async function advanceChild(round: Round, call: StepCall, shares: number): Promise<void> {
  const { turn } = round;
  const ended = call.child?.ended;
  // A child that only ran out of the shared money can start afresh, if there is more.
  const mayRestart = ended?.emptied?.runId === turn.runId && !ended.isOnlyOnce && !mayHaveWritten(call);
  const emptied = mayRestart ? ended.emptied : undefined;
  if (ended && !emptied) await endStep(round, call, ended);
  else if (isAbandoned(round, call))
    turn.lease.propose(finishedEntry(call, "skipped", { text: NOT_AWAITED }));
  else if (emptied && limitsOf(turn).usd <= emptied.usd) reachLimit(round, call, "usd", ended?.reason ?? "");
  else if (round.slots.take(call) && isWithinLimits(round, call)) {
    await startChild(round, call, shares).catch((error: unknown) => {
      if (!(error instanceof Refusal)) throw error;
      turn.lease.record(finishedEntry(call, "invalid", { text: error.message }));
    });
  }
}

async function endStep({ turn }: Round, call: StepCall, ended: EntryOf<"child.ended">): Promise<void> {
  const { lease } = turn;
  const { status, reason = "", report, emptied } = ended;
  if (report.uncertain.length > 0) {
    const text = `The child run ${ended.runId} ended with a write whose outcome is unknown.`;
    lease.record(finishedEntry(call, "unknown", { text }));
  } else if (status === "succeeded") {
    lease.record(finishedEntry(call, "done", await keepValue(turn, toJsonText(outputOf(ended)))));
  } else {
    const text = `The run ${ended.runId} ended as ${status}. ${reason}`.trimEnd();
    // A workflow that has spent only its own money fails like an agent at its own limit.
    const isShared = emptied && emptied.runId !== ended.runId;
    lease.record(finishedEntry(call, isShared ? "over_budget" : "failed", { text }));
  }
}

async function startChild(round: Round, call: StepCall, shares: number): Promise<void> {
  const { turn, program } = round;
  const { rt, state } = turn;
  const { lane } = call.step;
  const task = program?.requests.get(call.id)?.task;
  const agent = task && rt.agents.get(task.agent ?? turn.agent.name);
  if (!task || !agent) throw new Refusal("not_found", `Add "${task?.agent}" to the app's agents.`);
  if ((state.created.parent?.depth ?? 0) >= MAX_DEPTH)
    throw new Refusal("forbidden", `Work can be handed down ${MAX_DEPTH} levels at most.`);

  const limits = limitsOf(inLane(turn, lane));
  const starting = round.ready.filter(({ call }) => call.step?.lane === lane && call.step.kind === "tool");
  const used = { turns: lane.used.turns, toolCalls: lane.used.toolCalls + starting.length };
  const share = (limit: keyof typeof used): number =>
    Math.max(0, Math.min(agent.budget[limit], Math.ceil((limits[limit] - used[limit]) / shares)));
  const isModel = task.agent === undefined;
  const usd = isModel ? limits.usd : agent.budget.usd;
  const grant = { usd, turns: share("turns"), toolCalls: share("toolCalls") };
  if (grant.turns < 1) {
    // What its siblings hold may come back.
    if (lane.children.every(({ ended }) => ended))
      reachLimit(round, call, "turns", `It used all ${limits.turns} of budget.turns.`);
    return;
  }

  const runId = newRunId(rt.now());
  const { context, redact } = await checkContext(rt, agent, task.context);
  const occurrence = {
    input: { value: fromJsonText(task.json) },
    trigger: { kind: "parent", runId: turn.runId },
  } as const;
  const hide = (text: string): string => redact(turn.secrets.redact(text));
  const { input } = await bring(rt, runId, isModel ? undefined : agent.input, occurrence, hide);
  const payer = { runId: turn.runId, agent: turn.agent.name, usd: limits.usd, dayKey: dayKeyOf(turn) };
  recordChild(turn, {
    runId,
    agent: agent.name,
    input,
    context,
    lessons: isModel ? state.created.lessons : await readLessons(rt, agent, context),
    files: !isModel,
    parent: {
      call: call.id,
      grant,
      payers: [...(state.created.parent?.payers ?? []), payer],
      ...(isModel && {
        role: MODEL_ROLE.name,
        tools: [READ_STORED],
        instructions: hide(task.instructions ?? ""),
      }),
    },
  });
}
