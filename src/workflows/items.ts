import { finishedEntry } from "../calls/finish.ts";
import { asKept } from "../records/redaction.ts";
import type { Outcome } from "../run/entries.ts";
import type { Content } from "../run/entry-parts.ts";
import type { Lease } from "../run/lease.ts";
import { shortDigest } from "../util/hash.ts";
import { describeError } from "../util/text.ts";
import { claimItems, openClaim, settleClaim } from "./claims.ts";
import { keepValue } from "./keep.ts";
import { flowOf, isAbandoned, type Round } from "./round.ts";
import { lineOf, type StepCall } from "./state.ts";
import { StepError } from "./step-error.ts";
import { NO_RESULT, toJsonText } from "./values.ts";

/** Begins as many of a fan-out's items as there are places for, or ends it once none is left to wait for. */
export async function advanceFan(round: Round, fan: StepCall): Promise<void> {
  const { turn, slots, program, stuck } = round;
  const { items, open, fan: { size = 0, concurrency = 0 } = {} } = fan.step;
  const request = isAbandoned(round, fan) ? undefined : program?.requests.get(fan.id)?.items;
  if (!request) {
    if (open === 0) turn.lease.propose(finishedEntry(fan, "skipped", { text: NO_RESULT }));
    return;
  }
  if (items.length === size) {
    // An item with an unknown write may still be at work on other steps.
    const isOver =
      open === 0 ||
      (slots.used(fan) === 0 && open === [...stuck].filter(({ step }) => step.within === fan).length);
    if (isOver) turn.lease.record(finishedEntry(fan, "done", { text: NO_RESULT }));
    return;
  }
  const keys = request.keys.slice(items.length, items.length + Math.max(0, concurrency - slots.used(fan)));
  if (keys.length === 0 || !slots.take(fan)) return;

  // A run that only suggests does nothing, and so must not keep a real one from anything.
  const ms = turn.agent.mode === "suggest" ? undefined : request.rememberMs;
  const claims = keys.map((key) => shortDigest([turn.agent.name, scopeOfKeys(fan), key]));
  const taken = ms === undefined ? [] : await claimItems(turn, claims, ms);
  for (const [index, key] of keys.entries()) {
    const { steps } = flowOf(turn.state);
    const id = String(steps.size + 1);
    const elsewhere = taken[index];
    const claim = ms === undefined || elsewhere ? undefined : { key: claims[index] ?? "", ms };
    const name = turn.secrets.redact(key);
    turn.lease.record(
      {
        type: "step.started",
        call: id,
        within: fan.id,
        kind: "item",
        name,
        digest: "",
        taken: elsewhere,
        claim,
      },
      { changes: claim && [openClaim(turn.runId, claim)] },
    );
    const item = steps.get(id);
    if (item && elsewhere) turn.lease.record(finishedEntry(item, "skipped", { text: elsewhere }));
    else if (item) slots.hold(item);
  }
}

/** What a fan-out's keys belong to. An outer item counts by its key, and never by its position, which changes. */
const scopeOfKeys = (fan: StepCall): string[] =>
  lineOf(fan).flatMap(({ step }) => (step.kind === "item" && !step.within?.step.fan?.keyed ? [] : step.name));

/** Ends an item whose code has, once its steps are settled. */
export async function advanceItem(round: Round, item: StepCall): Promise<void> {
  const { runId, lease, secrets } = round.turn;
  const halt = item.step.lane.haltedBy?.finished;
  const ended = round.program?.strands.get(item.id)?.outcome;
  const end = (outcome: Outcome, result: Content): void =>
    lease.record(finishedEntry(item, outcome, result), { changes: settleClaim(runId, item, outcome) });

  if (halt) end(halt.outcome, { text: `${halt.tool}: ${halt.result.text}` });
  else if (ended && "value" in ended) end("done", await keepValue(round.turn, toJsonText(ended.value)));
  else if (ended) {
    const { error } = ended;
    const outcome = error instanceof StepError && error.outcome !== "refused" ? error.outcome : "failed";
    end(outcome, { text: secrets.redact(describeError(error, asKept(round.turn))) });
  } else if (isAbandoned(round, item)) cutShort(lease, item);
}

/** As a run ends without having settled its steps. */
export function abandonItems(lease: Lease): void {
  for (const call of lease.state.flow?.steps.values() ?? [])
    if (call.step.kind === "item" && !call.finished) cutShort(lease, call);
}

/** A proposal, like the end that causes it: if that is dropped, the item goes on and must still have its key. */
function cutShort(lease: Lease, item: StepCall): void {
  lease.propose(finishedEntry(item, "refused", { text: "The run did not wait for it." }), {
    changes: settleClaim(lease.state.created.runId, item, "refused"),
  });
}
