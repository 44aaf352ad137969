import { patiently } from "../run/lease.ts";
import { describeError } from "../util/text.ts";
import { type Code, startProgram } from "./follow.ts";
import { giveBack } from "./mailbox.ts";
import type { Program } from "./program.ts";
import type { Round } from "./round.ts";
import { lineOf, type StepCall } from "./state.ts";
import type { Strand } from "./strand.ts";
import { toJsonText } from "./values.ts";

// A promise can't tell that it has lost a race, and code may await a loser after all. So every open wait takes its
// payload, and one that the code gets by without is given back.

/** Weighs the doubtful payloads whose time has come. Resolves to whether the round must begin again. */
export async function giveBackUnused(round: Round, code: Code, open: readonly StepCall[]): Promise<boolean> {
  const { turn, program } = round;
  const due = program?.doubtful.size ? dueWaits(round, program, open) : [];
  if (!program || due.length === 0) return false;
  // After a crash, results that were not stored could come in another order, and the loser win.
  if (turn.lease.unsaved > 0 && (await turn.lease.commit()) !== "applied") return true;

  const alike = Map.groupBy(due, ({ step }) => `${step.within?.id} ${step.heard?.delivery?.id}`);
  for (const waits of alike.values()) {
    const { mailbox, heard, within } = waits[0]?.step ?? {};
    if (!mailbox || !heard?.delivery) continue;
    const calls = waits.map(({ id }) => id);
    const used = await makesADifference(round, code, within, calls);
    if (!used) await giveBack(turn, calls, mailbox, heard, heard.delivery);
    for (const call of calls) turn.lease.record({ type: "step.weighed", call, used });
  }
  return true;
}

/** Those whose code has ended, or waits for the same thing again, itself or in an item. */
function dueWaits({ flow }: Round, program: Program, open: readonly StepCall[]): StepCall[] {
  const unheard = open.filter(({ step }) => step.mailbox && !step.heard);
  const wanted = new Set(
    unheard.flatMap((wait) => lineOf(wait).map(({ step }) => `${step.within?.id} ${wait.step.mailbox}`)),
  );
  return [...program.doubtful].flatMap((id) => {
    const wait = flow.steps.get(id);
    if (!wait?.step.heard?.delivery || wait.step.used !== undefined || wait.step.within?.finished) {
      program.doubtful.delete(id);
      return [];
    }
    const { within, mailbox } = wait.step;
    const outcome = program.strandOf(within?.id)?.outcome;
    // A run whose own code threw can be continued, and may then read the payload.
    const isDue = outcome ? within || "value" in outcome : wanted.has(`${within?.id} ${mailbox}`);
    return isDue ? [wait] : [];
  });
}

/** Replays the code without these waits' results, to see whether it takes the same steps to the same end. */
async function makesADifference(
  { turn, flow: { log, steps }, program }: Round,
  code: Code,
  item: StepCall | undefined,
  waits: string[],
): Promise<boolean> {
  const line = new Set(item && lineOf(item));
  // Or each item's replay would cost as much as all items.
  const isOtherItem = (call: StepCall): boolean =>
    call.step.kind === "item" && !line.has(call) && line.has(call.step.within ?? call);
  const kept = log.filter((entry) => {
    const call = steps.get(entry.call);
    if (!call || lineOf(call).some(isOtherItem)) return false;
    return entry.type === "step.started" || !(waits.includes(call.id) || call.step.used === false);
  });
  const replay = await startProgram(turn, code);
  const mismatch = await patiently(turn.rt, () => replay.catchUp({ log: kept, steps }));
  if (mismatch || replay.hasFallenBehind) return true;
  return standingOf(replay.strandOf(item?.id)) !== standingOf(program?.strandOf(item?.id));
}

function standingOf(strand: Strand | undefined): string {
  const { outcome, asked } = strand ?? {};
  if (asked?.size) return "asks for more";
  if (!outcome) return "waits";
  return "value" in outcome
    ? `returned ${toJsonText(outcome.value)}`
    : `threw ${describeError(outcome.error)}`;
}
