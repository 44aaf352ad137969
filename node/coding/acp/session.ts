import { isToolError } from "../../../src/calls/tool-error.ts";
import { type RunInfo, runInfo } from "../../../src/capabilities/run-info.ts";
import { tellNeeds } from "../../../src/children/family.ts";
import { outsideOf } from "../../../src/outside/fold.ts";
import { type End, endSession } from "../../../src/outside/money.ts";
import { asKept } from "../../../src/records/redaction.ts";
import type { Changes } from "../../../src/run/changes.ts";
import { RunEnds, type Turn } from "../../../src/run/turn.ts";
import { SECOND } from "../../../src/util/duration.ts";
import { describeError } from "../../../src/util/text.ts";
import { sleep } from "../../../src/util/time.ts";
import { pinBase, type Work } from "../git/work.ts";
import { type Worktree, withWorktree } from "../git/worktree.ts";
import type { Program } from "./acp-agent.ts";
import type { Briefing } from "./briefing.ts";
import { connect } from "./connection.ts";
import { failure, reasonToEnd, timeLeft } from "./ending.ts";
import { Gatekeeper } from "./gatekeeper.ts";
import { WORKTREE } from "./permission.ts";
import { Transcript } from "./transcript.ts";

/** How often the journal is written, and so how soon a cancel or a decision is seen. */
const LOOK_EVERY_MS = { working: SECOND, waiting: SECOND / 4 };
/** So that an agent that chatters can't keep the store busy. */
const MIN_PAUSE_MS = 20;
const MAX_SILENCE_MS = 30 * SECOND;

/** Runs the agent once, in a fresh worktree, until it ends or must be ended. Its start is stored already. */
export async function runSession(turn: Turn, program: Program, promptFor: Briefing): Promise<void> {
  const { source } = program.repo;
  try {
    await changeFiles(turn, (run) => pinBase(source, workOf(run)));
    const work = workOf(runInfo(turn, turn.lease.interrupted));
    await withWorktree(source, work, (tree) => attend(turn, program, tree, promptFor(tree.path)));
  } catch (error) {
    if (!isToolError(error)) throw error;
    endSession(turn.lease, failure(turn.secrets.redact(describeError(error, asKept(turn)))), {
      unused: true,
    });
  }
}

/** The only writer of the journal while the agent runs: what the agent sends is queued for it. */
async function attend(turn: Turn, program: Program, tree: Worktree, prompt: string): Promise<void> {
  const { rt, lease, secrets, runId } = turn;
  const tidy = (text: string): string => secrets.redact(text).replaceAll(tree.path, WORKTREE);
  const transcript = new Transcript(tidy, asKept(turn), outsideOf(lease.state).events.length);
  const gatekeeper = new Gatekeeper(turn, tree.path, transcript);
  const bell = newBell();
  const connection = connect({
    program,
    tree,
    prompt: secrets.redact(prompt),
    transcript,
    // What it says of a failure is cut at once.
    redact: asKept(turn),
    wake: bell.ring,
  });

  /** Resolves to what kept a snapshot from being taken. It is stored along with the calls that it follows. */
  async function catchUp(mustSave: boolean): Promise<string | undefined> {
    const { events, finished } = transcript.take();
    for (const event of events) lease.record({ type: "outside.reported", event });
    const problem = mustSave || finished.length > 0 ? await snapshot(turn, tree) : undefined;
    gatekeeper.recordFinished(finished);
    return problem;
  }

  async function watch(): Promise<End> {
    for (;;) {
      // Read first, so that all that came before them is recorded before they are acted on.
      const {
        result,
        questions: [question],
      } = connection;
      const problem = await catchUp(question !== undefined && gatekeeper.waitingSince === undefined);
      if (problem)
        rt.log("warn", "A snapshot failed, and will be tried again.", {
          runId,
          agent: lease.state.created.agent,
          cause: problem,
        });
      const { busy } = lease.state;
      if (busy.calls > 0 && rt.now() - busy.since >= MAX_SILENCE_MS)
        lease.record({ type: "outside.working" });
      await tellNeeds(rt, lease);
      await lease.commit();
      const end = reasonToEnd(turn, {
        result,
        transcript,
        gatekeeper,
        prompted: connection.prompted,
        program,
      });
      if (end) return end;
      await gatekeeper.seeTo(question);
      if (gatekeeper.interruption) return { cause: gatekeeper.interruption };
      if (question && gatekeeper.waitingSince === undefined) bell.ring();
      const every = gatekeeper.waitingSince === undefined ? LOOK_EVERY_MS.working : LOOK_EVERY_MS.waiting;
      await bell.wait(Math.min(every, timeLeft(turn)));
    }
  }

  let end: End;
  try {
    end = await watch();
  } catch (error) {
    if (!(error instanceof RunEnds)) throw error;
    end = failure(error.message);
  } finally {
    await connection.stop();
  }
  const problem = await catchUp(true);
  if (end.conclusion?.status === "succeeded") gatekeeper.recordTurnEnd();
  if (problem) end = failure(`Its work could not be saved. ${problem}`);
  endSession(lease, end, { unused: !connection.prompted });
}

async function snapshot(turn: Turn, tree: Worktree): Promise<string | undefined> {
  try {
    await changeFiles(turn, (run) => tree.snapshot(run, turn.secrets.redact));
    return undefined;
  } catch (error) {
    if (!isToolError(error)) throw error;
    return turn.secrets.redact(describeError(error, asKept(turn)));
  }
}

/** Without the signal, since a session that is interrupted still takes its last snapshot. */
const workOf = ({ files, itemFolder }: Work): Work => ({ files, itemFolder });

async function changeFiles(turn: Turn, change: (run: RunInfo<unknown>) => Promise<unknown>): Promise<void> {
  const changes: Changes = {};
  await change(runInfo(turn, turn.lease.interrupted, changes));
  if (changes.files || changes.flags?.some((flag) => !turn.state.flags.has(flag)))
    turn.lease.record({ type: "outside.saved", changes });
}

/** A wait that ends early once it has been rung, also if that was before it began. */
function newBell(): { ring(): void; wait(ms: number): Promise<void> } {
  let rung = Promise.withResolvers<void>();
  return {
    ring: () => rung.resolve(),
    async wait(ms) {
      const timer = setTimeout(rung.resolve, ms);
      await Promise.all([rung.promise, sleep(MIN_PAUSE_MS)]);
      clearTimeout(timer);
      rung = Promise.withResolvers();
    },
  };
}
