import { execute } from "../calls/execute.ts";
import { declareCalls, LONG_STEP_MS } from "../calls/schedule.ts";
import type { Call } from "../run/state.ts";
import { LOOK, type Move, NEXT_STEP, RunEnds, type Turn } from "../run/turn.ts";
import { releaseThread } from "../threads/thread.ts";
import { DAY, SECOND } from "../util/duration.ts";
import { backoff } from "../util/time.ts";
import { advanceSteps } from "./advance.ts";
import { Agenda } from "./agenda.ts";
import { conclude } from "./conclude.ts";
import { type Code, followJournal } from "./follow.ts";
import { gatherApprovals } from "./gather.ts";
import { flowOf, inLane, type Round } from "./round.ts";
import { Slots } from "./slots.ts";
import type { StepCall } from "./state.ts";
import { UnderWay } from "./under-way.ts";
import { giveBackUnused } from "./unused.ts";

/** While calls are under way, how often the journal is looked at for decisions and other arrivals. */
const LOOK_EVERY_MS = 2 * SECOND;

/** The workflow loop: let the code ask for steps, advance them side by side, and give it their results. */
export async function driveWorkflow(turn: Turn, code: Code): Promise<Move> {
  const { rt, lease } = turn;
  if (!(await lease.hold())) return LOOK;
  await turn.secrets.learnAll();
  const underWay = new UnderWay();
  const agenda = new Agenda();
  try {
    for (let slots = new Slots(); ; ) {
      // So that the request can end. Others need not wait for a slow call, though.
      if (!underWay.hasFrom(turn.startedAt + LONG_STEP_MS) && rt.now() > turn.startedAt + LONG_STEP_MS)
        return NEXT_STEP;
      const before = slots;
      slots = new Slots();
      const move = await takeRound(turn, code, underWay, agenda, slots, before).catch((error) =>
        windDown(turn, error),
      );
      if (move) return move;
    }
  } finally {
    await underWay.drain();
  }
}

async function takeRound(
  turn: Turn,
  code: Code,
  underWay: UnderWay,
  agenda: Agenda,
  slots: Slots,
  before: Slots,
): Promise<Move | undefined> {
  const { rt, lease, state } = turn;
  // The code may be given only results that can no longer be dropped.
  if (lease.isWorthSaving && (await lease.commit()) !== "applied") return undefined;
  const flow = flowOf(state);
  const added = lease.added;
  const program =
    state.cancelled || state.unwanted || flow.failing ? undefined : await followJournal(turn, code);
  if (program && "to" in program) return program;
  const round: Round = {
    turn,
    flow,
    program,
    slots,
    ready: [],
    held: [],
    idle: new Map(),
    borrowing: [],
    stuck: new Set(),
  };
  const open = agenda.stepsFor(round);
  if (await giveBackUnused(round, code, open)) return undefined;
  // An event can reach a wait only once the wait is stored.
  const isNewWait = ({ step }: Call): boolean => step?.mailbox !== undefined && !step.listening;
  if (lease.unsaved > 0 && open.some(isNewWait) && (await lease.commit()) !== "applied") return undefined;

  await advanceSteps(round, open, underWay.calls, before);
  agenda.setAside(round);
  const isStill = (): boolean => lease.added === added && round.ready.length === 0;
  if (isStill() && agenda.isWhole) {
    await gatherApprovals(round);
    if (!isStill()) agenda.recall();
  } else if (isStill() && (underWay.calls.size === 0 || open.some((call) => isFanAtRest(round, call)))) {
    // To park the run, or to ask for a table, takes every step.
    agenda.recall();
    return undefined;
  }

  for (const judged of await declareCalls(turn, round.ready)) {
    const lane = judged.call.step?.lane ?? flow.root;
    underWay.add(judged.call.id, rt.now(), execute(inLane(turn, lane), judged));
  }
  if (!isStill()) return undefined;
  if (underWay.calls.size > 0) {
    const seen = lease.added;
    if (lease.unsaved > 0 && (await lease.commit()) !== "applied") return undefined;
    const until = Math.min(agenda.until, round.wait?.until ?? agenda.until);
    const patience = Math.min(LOOK_EVERY_MS, until - rt.now());
    if (lease.added === seen && !(await underWay.next(patience))) await lease.commit();
    return undefined;
  }
  return rest(round);
}

const isFanAtRest = ({ slots }: Round, call: StepCall): boolean =>
  call.step.kind === "each" && !call.step.within && slots.used(call) === 0;

function rest(round: Round): Move | Promise<Move> {
  const { turn, flow, program, wait } = round;
  if (turn.state.calls.size === 0) return conclude(round);
  if (!wait) throw new Error("the workflow has unfinished steps, and none of them waits for anything.");
  const { thread, trigger } = turn.state.created;
  if (program?.root.outcome && !flow.returned && thread && trigger.kind === "cron")
    turn.lease.propose({ type: "workflow.returned" }, { changes: [releaseThread(turn.rt, thread, {})] });
  if (round.borrowing.length === 0) return { to: "park", wait };
  // Such an item may only be slow at I/O of its own, whose end wakes nothing.
  const until = turn.rt.now() + backoff(turn.state.parksInARow + 1, 10 * SECOND, DAY);
  return { to: "park", wait: { ...wait, until: Math.min(until, wait.until) } };
}

/** A run that must end first settles what its other steps have begun. */
function windDown({ lease, state }: Turn, error: unknown): undefined {
  if (!(error instanceof RunEnds) || flowOf(state).failing) throw error;
  lease.record({ type: "workflow.failing", reason: error.message });
  return undefined;
}
