import { patiently } from "../run/lease.ts";
import { describeError } from "../util/text.ts";
import { type Code, startProgram } from "./follow.ts";
import { giveBack } from "./mailbox.ts";
import type { Program } from "./program.ts";
import { isAbandoned, type Round } from "./round.ts";
import { lineOf, type StepCall } from "./state.ts";
import type { Strand } from "./strand.ts";
import { toJsonText } from "./values.ts";

// A promise can't tell that it has lost a race, and code may await a loser after all. So every open wait takes its
// payload, and one that the code gets by without is given back.

/** An item, or nothing for the workflow's own code. */
type Owner = StepCall | undefined;

/** Weighs doubtful payloads whose time has come, in one replay. Resolves to whether the round must begin again. */
export async function giveBackUnused(round: Round, code: Code, open: readonly StepCall[]): Promise<boolean> {
  const { turn, program } = round;
  const due = program?.doubtful.size ? dueWaits(round, program, open) : [];
  if (!program || due.length === 0) return false;
  // After a crash, results that were not stored could come in another order, and the loser win.
  if (turn.lease.unsaved > 0 && (await turn.lease.commit()) !== "applied") return true;

  const batch = batchOf(due);
  const users = await whoDiffersWithout(round, program, code, batch);
  for (const [owner, waits] of batch) {
    const { mailbox, heard } = waits[0]?.step ?? {};
    const calls = waits.map(({ id }) => id);
    const used = users.has(owner);
    if (!used && mailbox && heard?.delivery) await giveBack(turn, calls, mailbox, heard, heard.delivery);
    for (const call of calls) turn.lease.record({ type: "step.weighed", call, used });
  }
  return true;
}

const deliveryOf = (wait: StepCall | undefined): string | undefined => wait?.step.heard?.delivery?.id;

/** Those whose code is over, or waits for the same thing again, itself or in an item. */
function dueWaits(round: Round, program: Program, open: readonly StepCall[]): StepCall[] {
  const unheard = open.filter(({ step }) => step.mailbox && !step.heard);
  const wanted = new Set(
    unheard.flatMap((wait) => lineOf(wait).map(({ step }) => `${step.within?.id} ${wait.step.mailbox}`)),
  );
  return [...program.doubtful].flatMap((id) => {
    const wait = round.flow.steps.get(id);
    const delivery = deliveryOf(wait);
    if (
      !wait ||
      !delivery ||
      program.used.has(delivery) ||
      wait.step.used !== undefined ||
      wait.step.within?.finished
    ) {
      program.doubtful.delete(id);
      return [];
    }
    const { within, mailbox, lane } = wait.step;
    const outcome = program.strandOf(within?.id)?.outcome;
    if (within && (outcome || lane.haltedBy || isAbandoned(round, within))) return [wait];
    // A run whose own code threw can be continued, and may then read the payload.
    return (outcome ? "value" in outcome : wanted.has(`${within?.id} ${mailbox}`)) ? [wait] : [];
  });
}

/** What one replay can tell apart: the waits of one payload, for each item of one fan-out. */
function batchOf(due: StepCall[]): Map<Owner, StepCall[]> {
  const fan = due[0]?.step.within?.step.within;
  const siblings = due.filter(({ step }) => step.within?.step.within === fan);
  const batch = Map.groupBy(siblings, ({ step }) => step.within);
  for (const [owner, waits] of batch)
    batch.set(
      owner,
      waits.filter((wait) => deliveryOf(wait) === deliveryOf(waits[0])),
    );
  return batch;
}

/** Replays the code without these waits' results, to see whose takes other steps or comes to another end. */
async function whoDiffersWithout(
  { turn, flow: { log, steps } }: Round,
  program: Program,
  code: Code,
  batch: Map<Owner, StepCall[]>,
): Promise<Set<Owner>> {
  const withheld = new Set([...batch.values()].flat());
  const around = new Set([...batch.keys()].flatMap((item) => (item ? lineOf(item) : [])));
  const { lenders } = program.floor;
  const lending = [...batch.keys()].filter((item) => item && lenders.has(item.id));
  // Other items are left out unless they share steps with these, or each replay would cost as much as all items.
  const isLeftOut = (call: StepCall): boolean =>
    lending.length === 0 &&
    call.step.kind === "item" &&
    around.has(call.step.within ?? call) &&
    !around.has(call) &&
    !lenders.has(call.id);
  const users = new Set<Owner>();
  /** A difference outside the batch's items could be owed to any of them. */
  function differsAt(call: StepCall | undefined): void {
    const item = call && lineOf(call).find((each) => batch.has(each));
    for (const owner of item ? [item, ...lending] : batch.keys()) users.add(owner);
  }

  const replay = await startProgram(turn, code);
  // An item that awaits a withheld result must not be waited for, even once the lender has ended.
  if (lending.length > 0) replay.floor.lend(new Promise(() => {}), replay.root);
  for (const entry of log) {
    const call = steps.get(entry.call);
    if (!call || lineOf(call).some(isLeftOut)) continue;
    if (entry.type === "call.finished") {
      if (withheld.has(call) || call.step.used === false) continue;
      const item = replay.strandOf(call.id);
      if (item && !item.outcome && !item.halted && entry.outcome !== "refused") differsAt(call);
    }
    if (!(await patiently(turn.rt, () => replay.meet(call, entry)))) differsAt(call);
    if (users.size === batch.size) return users;
  }
  for (const strand of [replay.root, ...replay.strands.values()])
    if (standingOf(strand) !== standingOf(program.strandOf(strand.id))) differsAt(steps.get(strand.id ?? ""));
  return users;
}

function standingOf(strand: Strand | undefined): string {
  const { outcome, asked } = strand ?? {};
  if (asked?.size) return "asks for more";
  if (!outcome) return "waits";
  return "value" in outcome
    ? `returned ${toJsonText(outcome.value)}`
    : `threw ${describeError(outcome.error)}`;
}
