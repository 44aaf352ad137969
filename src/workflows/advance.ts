import { isResting, reviewCalls } from "./calls.ts";
import { advanceChild, awaitChild } from "./children.ts";
import { advanceFan, advanceItem } from "./items.ts";
import type { Round } from "./round.ts";
import type { Slots } from "./slots.ts";
import type { Lane, StepCall } from "./state.ts";
import { advanceWait } from "./waits.ts";

/** Takes each open step as far as it can go without a call being run. `before` is the last round's places. */
export async function advanceSteps(
  round: Round,
  open: readonly StepCall[],
  underWay: ReadonlyMap<string, unknown>,
  before: Slots,
): Promise<void> {
  const { turn, slots } = round;
  const fans: StepCall[] = [];
  const children: StepCall[] = [];
  const busyLanes = new Set<Lane>();
  // An item that was at work goes on before one that was not.
  const calls: [StepCall[], StepCall[]] = [[], []];

  for (const call of open) {
    const { kind, lane, open: within } = call.step;
    const isChild = kind === "agent" || kind === "model";
    if (!isChild && kind !== "item") busyLanes.add(lane);
    // It ended during this round, and its item's code has yet to go on.
    if (call.finished) slots.hold(call);
    else if (kind === "item") {
      if (within === 0) await advanceItem(round, call);
      if (within > 0 || call.finished) continue;
      if (round.program?.awaitsLoan(call.id)) round.borrowing.push(call);
      else slots.hold(call);
    } else if (kind === "each") fans.push(call);
    else if (kind === "sleep" || kind === "wait") await advanceWait(round, call);
    else if (underWay.has(call.id)) slots.hold(call);
    else if (call.child && !call.child.ended) await awaitChild(round, call, call.child);
    else if (isChild) children.push(call);
    else if (!isResting(round, call)) calls[before.has(call) ? 0 : 1].push(call);
  }

  const room = turn.rt.parallelReads - underWay.size;
  await reviewCalls(round, calls[0], room);
  for (const [lane, siblings] of Map.groupBy(children, ({ step }) => step.lane)) {
    // The code that goes on from the lane's other steps gets a share too.
    for (const [index, call] of siblings.entries())
      await advanceChild(round, call, siblings.length - index + Number(busyLanes.has(lane)));
  }
  await reviewCalls(round, calls[1], room - round.ready.length);
  for (const fan of fans.reverse()) await advanceFan(round, fan);
}
