import { announceClosed } from "../approvals/request.ts";
import { afterRunHooks, hasHook } from "../capabilities/hooks.ts";
import { tellFamily, tellNeeds } from "../children/family.ts";
import { holdRun } from "../operate/pause.ts";
import { settleLostSession } from "../outside/money.ts";
import { countJob } from "../records/metrics.ts";
import { asKept } from "../records/redaction.ts";
import { rowChanges } from "../records/row.ts";
import { clearJournal, sealTrace } from "../records/seal.ts";
import { SealingClaim } from "../records/sealing-claim.ts";
import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import { type Change, newCommit, StorageError } from "../storage/store.ts";
import { announceFinish } from "../triggers/events/finished.ts";
import { SECOND } from "../util/duration.ts";
import { describeError } from "../util/text.ts";
import { settleLostRequest } from "./call-model.ts";
import { dueAt, firstWake, neverDue, type RunRef, WAKE_HORIZON_MS, WAKE_PATIENCE_MS } from "./due.ts";
import { proposeEnd } from "./end.ts";
import { type CachedRun, ENDED, extend, type Journal, readRun, SEALED } from "./journal.ts";
import { LEASE_MS, Lease, LeaseLost } from "./lease.ts";
import { nextMove } from "./next-move.ts";
import { openApprovals, type RunState } from "./state.ts";
import { fail, LOOK, type Move, RunEnds, scopeOf, type Turn } from "./turn.ts";

/** All that the engine learns of a step. Only after "more" does the function take another. */
export type Receipt = "more" | "parked" | "busy" | "ended";

export interface Woken extends RunRef {
  /** The time that the wake was set for. */
  at?: number;
  /** The engine has tried this step before. */
  retried?: boolean;
  /** The agent's throttle has let the run through. */
  counted?: boolean;
}

const MAX_TAKEOVERS = 5;

/** Advances a run by a turn, or by a few that only read, from whatever its journal says. Safe to call at any time, from anywhere. */
export async function takeStep(rt: Runtime, run: Woken): Promise<Receipt> {
  const { runId } = run;
  if (rt.inWorker || rt.agents.get(run.agent)?.code === undefined) return findWork(rt, run);
  // Each of a workflow's children wakes it, and every wake but one would have to read its whole journal.
  const isStepping = rt.stepping.has(runId);
  rt.stepping.set(runId, isStepping);
  if (isStepping) return "busy";
  try {
    const receipt = await findWork(rt, run);
    return receipt === "parked" && rt.stepping.get(runId) ? "more" : receipt;
  } finally {
    rt.stepping.delete(runId);
  }
}

async function findWork(rt: Runtime, run: Woken): Promise<Receipt> {
  for (;;) {
    const cached = rt.journals.get(run.runId);
    rt.journals.delete(run.runId);
    // An agent's next turn nearly always finds the journal as the last left it.
    const receipt = await (cached && !cached.state.flow
      ? work(rt, cached.journal, cached.state, null)
      : loadAndWork(rt, run, cached));
    if (receipt) return receipt;
  }
}

/** With `known`, only what the journal has gained since is read. */
async function loadAndWork(rt: Runtime, run: Woken, known?: CachedRun): Promise<Receipt | undefined> {
  const from = known?.journal.entries.length;
  const { lines, length, closed, paused, holder, leased } = await readRun(
    rt.store,
    run.runId,
    from,
    run.agent,
  );
  if (length === 0) {
    await forget(rt, run, closed);
    return "ended";
  }
  if (leased) {
    await wake(rt, run, rt.now() + LEASE_MS);
    return "busy";
  }
  if (length < (from ?? 0)) return undefined;
  const { journal, state } = extend(known, lines);
  if (closed) {
    await wrapUp(rt, journal, state);
    return "ended";
  }
  if (state.parked && state.parked.until > rt.now() && state.parked.for !== "code") {
    // The deadline's own wake comes early if the engine's clock is ahead of ours. Any other just ends.
    const { until } = state.parked;
    if (run.at !== undefined && run.at >= until) await wake(rt, run, run.at + until - rt.now());
    // The first try may have died between parking the run and setting that wake.
    else if (run.retried) await wake(rt, run, until);
    if (state.flow) rt.journals.set(run.runId, { journal, state });
    return "parked";
  }
  if (paused && !state.cancelled) return (await holdRun(rt, run, paused)) ? "parked" : undefined;
  if (!run.counted && holder === null && awaitsThrottle(rt, state)) {
    await rt.signal([firstWake(run, rt.now())]);
    return "parked";
  }
  return work(rt, journal, state, holder);
}

/** A message or an event wakes a run that is still queued, and must not take it past the others. */
const awaitsThrottle = ({ agents }: Runtime, { begun, cancelled, created }: RunState): boolean =>
  !begun && !cancelled && !created.parent?.role && agents.get(created.agent)?.throttle !== undefined;

/** Resolves to nothing if the run changed before its lease could be taken. */
async function work(
  rt: Runtime,
  journal: Journal,
  state: RunState,
  lastHolder: string | null,
): Promise<Receipt | undefined> {
  const lease = new Lease(rt, journal, state, lastHolder);
  try {
    if (lastHolder !== null) {
      lease.propose({ type: "worker.lost", cause: `it stopped ${activity(state)}` });
      await lease.commit();
    }
    const choose = chooser(rt, lease, lastHolder !== null);
    for (;;) {
      const move = await choose().catch((error: unknown) => afterError(rt, lease, error));
      const receipt = await makeMove(rt, journal, lease, move);
      if (receipt) return receipt;
    }
  } catch (error) {
    if (!(error instanceof LeaseLost)) throw error;
    if (state.flow && lease.added === 0 && !lease.held)
      rt.journals.set(state.created.runId, { journal, state });
    return undefined;
  } finally {
    lease.close();
  }
}

function chooser(rt: Runtime, lease: Lease, tookOver: boolean): () => Promise<Move> {
  let turn: Turn | undefined;
  return async () => {
    const { takeovers, request } = lease.state;
    if (request) settleLostRequest(rt, lease);
    settleLostSession(lease);
    if (takeovers.length >= MAX_TAKEOVERS) {
      return fail(
        `The run lost its worker ${MAX_TAKEOVERS} times in a row. The last time, ${takeovers.at(-1)?.cause}.`,
      );
    }
    if (tookOver && takeovers.length > 1 && !lease.state.cancelled) {
      // At a random time, so that a run that crashes its worker does not take the same others with it again.
      const until = rt.now() + Math.ceil(Math.random() * 3 * SECOND * 4 ** (takeovers.length - 2));
      return {
        to: "park",
        wait: { for: "retry", reason: `The run lost its worker ${takeovers.length} times in a row.`, until },
      };
    }
    if (!turn) {
      const scope = await scopeOf(rt, lease);
      if (typeof scope === "string") return unless(lease.state, scope);
      turn = Object.assign(scope, { lease, startedAt: rt.now(), passedGate: new WeakSet() });
    }
    const move = await driverOf(turn)(turn).catch((error: unknown): Move => {
      if (error instanceof RunEnds) return { to: "end", ending: error.ending };
      throw error;
    });
    if (move.to !== "end" || !hasHook(turn, "afterRun")) return move;
    if (!(await lease.hold())) return LOOK;
    await afterRunHooks(turn, move.ending);
    return move;
  };
}

const driverOf = ({ agent, state }: Turn): ((turn: Turn) => Promise<Move>) =>
  (!state.created.parent?.role && agent.drive) || nextMove;

const unless = (state: RunState, reason: string): Move =>
  state.cancelled ? { to: "end", ending: { status: "cancelled" } } : fail(reason);

/** An error in a definition's code, or in ours, is treated as a crash whose cause is known. */
function afterError(rt: Runtime, lease: Lease, error: unknown): Move {
  if (error instanceof LeaseLost || error instanceof StorageError) throw error;
  const cause = describeError(error, asKept({ rt }));
  rt.log("error", "A step threw.", {
    runId: lease.state.created.runId,
    agent: lease.state.created.agent,
    cause,
    stack: Object(error).stack,
  });
  lease.dropProposals();
  lease.propose({ type: "worker.lost", cause: `it threw: ${cause}` });
  if (lease.state.takeovers.length >= MAX_TAKEOVERS) return LOOK;
  return { to: "park", wait: { for: "retry", reason: cause, until: rt.now() + SECOND } };
}

async function makeMove(
  rt: Runtime,
  journal: Journal,
  lease: Lease,
  move: Move,
): Promise<Receipt | undefined> {
  const run = lease.state.created;
  async function release(due: number, ...changes: Change[]): Promise<boolean> {
    const row = move.to === "step" && journal.isListedAsRunning ? [] : rowChanges(rt, lease.state);
    const result = await lease.release([dueAt(run, due), ...stopAsking(lease.state), ...row, ...changes]);
    if (result === "applied") journal.isListedAsRunning = move.to === "step";
    return result === "applied";
  }

  announceClosed(rt, lease);
  if ((move.to === "step" || move.to === "park") && !(await tellNeeds(rt, lease))) return undefined;
  switch (move.to) {
    case "look":
      return undefined;
    case "step":
      if (!(await release(rt.now() + WAKE_PATIENCE_MS))) return undefined;
      rt.journals.set(run.runId, { journal, state: lease.state });
      return "more";
    case "park":
      lease.propose({ type: "run.parked", ...move.wait });
      if (!(await release(move.wait.until))) return undefined;
      if (lease.state.flow) rt.journals.set(run.runId, { journal, state: lease.state });
      await wake(rt, run, move.wait.until);
      return "parked";
    case "end": {
      await proposeEnd(rt, lease, move.ending);
      const ended: Change = { op: "set", key: keys.closed(run.runId), value: ENDED };
      const claim = new SealingClaim(rt, run.runId);
      if (!(await release(rt.now() + WAKE_PATIENCE_MS, ended, claim.hold, ...countJob(lease.state))))
        return undefined;
      const { status, reason } = move.ending;
      if (reason) rt.log("warn", `A run ended as ${status}.`, { runId: run.runId, agent: run.agent, reason });
      await wrapUp(rt, journal, lease.state, claim);
      return "ended";
    }
  }
}

/** What follows a run's end. The run stays due until all of it has worked. */
async function wrapUp(rt: Runtime, journal: Journal, state: RunState, claim?: SealingClaim): Promise<void> {
  // One that a person has marked or dismissed was sealed before, and so has been told of.
  if (!state.dismissed) {
    let isTold = false;
    try {
      await tellFamily(rt, state);
      isTold = await announceFinish(rt, state);
    } finally {
      if (!isTold) await claim?.release();
    }
    if (!isTold) return;
  }
  await sealTrace(rt, journal, state, claim);
}

/** For a run that has no journal, or only the part that a crash left as it was being brought back. */
async function forget({ store }: Runtime, run: RunRef, closed: string | null): Promise<void> {
  const { runId } = run;
  await store.commit(
    closed === SEALED
      ? newCommit(clearJournal(run), [
          { is: "equal", key: keys.closed(runId), value: SEALED },
          { is: "absent", key: keys.lease(runId) },
        ])
      : newCommit([neverDue(run)], [{ is: "absent", key: keys.journal(runId) }]),
  );
}

function stopAsking(state: RunState): Change[] {
  const done = state.approvals.size > 0 && openApprovals(state).length === 0;
  return done ? [{ op: "remove", key: keys.asking, member: state.created.runId }] : [];
}

function activity({ request, calls }: RunState): string {
  const running = [...calls.values()].filter((call) => call.phase === "running").map((call) => call.tool);
  if (running.length > 0) return `during a call to ${[...new Set(running)].join(", ")}`;
  return request ? "during a model call" : "between calls";
}

async function wake(rt: Runtime, { runId, agent }: RunRef, at: number): Promise<void> {
  const { wakeHorizonMs = WAKE_HORIZON_MS } = rt;
  if (at <= rt.now() + wakeHorizonMs) await rt.signal([{ kind: "run", runId, agent, at }]);
}
