import { finishedEntry } from "../calls/finish.ts";
import { keepText } from "../calls/stored-text.ts";
import type { Outcome } from "../run/entries.ts";
import type { Content } from "../run/entry-parts.ts";
import { type Lease, patiently } from "../run/lease.ts";
import { isUncertain } from "../run/state.ts";
import { shortDigest } from "../util/hash.ts";
import { describeError } from "../util/text.ts";
import { claimItems, settleClaim } from "./claims.ts";
import { flowOf, isAbandoned, type Round } from "./round.ts";
import { lineOf, type StepCall } from "./state.ts";
import { StepError } from "./step-error.ts";
import { INLINE_VALUE_BYTES, NO_RESULT, toJsonText } from "./values.ts";

/** Begins as many of a fan-out's items as there are places for, or ends it once none is left to wait for. */
export async function advanceFan(round: Round, fan: StepCall): Promise<void> {
  const { turn, slots, program, stuck } = round;
  const { items, open, fan: { size = 0, concurrency = 0 } = {} } = fan.step;
  const request = isAbandoned(round, fan) ? undefined : program?.requests.get(fan.id)?.items;
  if (!request || items.length === size) {
    const isOver = open === (request ? [...stuck].filter(({ step }) => step.within === fan).length : 0);
    if (isOver) turn.lease.record(finishedEntry(fan, request ? "done" : "skipped", { text: NO_RESULT }));
    return;
  }
  const keys = request.keys.slice(items.length, items.length + Math.max(0, concurrency - slots.used(fan)));
  if (keys.length === 0 || !slots.take(fan)) return;

  const { rememberMs: ms } = request;
  const path = lineOf(fan).map(({ step }) => step.name);
  const claims = keys.map((key) => shortDigest([turn.agent.name, path, key]));
  // A run that only suggests does nothing, and so must not keep a real one from anything.
  const isClaiming = ms !== undefined && turn.agent.mode !== "suggest";
  const taken = isClaiming ? await claimItems(turn, claims, ms) : [];
  for (const [index, key] of keys.entries()) {
    const { steps } = flowOf(turn.state);
    const id = String(steps.size + 1);
    const elsewhere = taken[index];
    turn.lease.record({
      type: "step.started",
      call: id,
      within: fan.id,
      kind: "item",
      name: turn.secrets.redact(key),
      digest: "",
      taken: elsewhere,
      claim: isClaiming && !elsewhere ? { key: claims[index] ?? "", ms } : undefined,
    });
    const item = steps.get(id);
    if (item && elsewhere) turn.lease.record(finishedEntry(item, "skipped", { text: elsewhere }));
    else if (item) slots.hold(item);
  }
}

/** Ends an item whose code has, once its steps are settled. */
export async function advanceItem(round: Round, item: StepCall): Promise<void> {
  const { rt, runId, lease, secrets } = round.turn;
  const { lane } = item.step;
  const halt = lane.haltedBy?.finished;
  const ended = round.program?.strands.get(item.id)?.outcome;
  if (halt) endItem(lease, item, halt.outcome, { text: `${halt.tool}: ${halt.result.text}` });
  else if (ended && "value" in ended) {
    const text = secrets.redact(toJsonText(ended.value));
    endItem(
      lease,
      item,
      "done",
      await patiently(rt, () => keepText(rt.blobs, runId, text, INLINE_VALUE_BYTES)),
    );
  } else if (ended) {
    const { error } = ended;
    const outcome = error instanceof StepError && error.outcome !== "refused" ? error.outcome : "failed";
    endItem(lease, item, outcome, { text: secrets.redact(describeError(error)) });
  } else if (isAbandoned(round, item)) endItem(lease, item, "refused", CUT_SHORT);
}

const CUT_SHORT = { text: "The run did not wait for it." };

/** As a run ends without having settled its steps. */
export function abandonItems(lease: Lease): void {
  for (const call of lease.state.flow?.steps.values() ?? [])
    if (call.step.kind === "item" && !call.finished) endItem(lease, call, "refused", CUT_SHORT);
}

function endItem(lease: Lease, item: StepCall, outcome: Outcome, result: Content): void {
  const state =
    outcome === "done" ? "done" : item.step.lane.acts.some(mayHaveWritten) ? "unfinished" : "untouched";
  const changes = settleClaim(lease.state.created.runId, item.step, state);
  lease.record(finishedEntry(item, outcome, result), { changes });
}

export function mayHaveWritten(call: StepCall): boolean {
  if (!call.child)
    return isUncertain(call) || (call.write !== undefined && call.finished?.outcome === "done");
  const report = call.child.ended?.report;
  return !report || report.done.length + report.uncertain.length > 0;
}
