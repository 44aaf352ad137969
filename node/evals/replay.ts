import type { App } from "../../src/definitions/app.ts";
import type { Agent } from "../../src/definitions/job.ts";
import { type Env, SetupError } from "../../src/definitions/setup-error.ts";
import { readLessons, scopeKey } from "../../src/lessons/active.ts";
import type { Lesson } from "../../src/lessons/lesson.ts";
import type { ModelRequest } from "../../src/model/model.ts";
import { OPERATOR } from "../../src/people/identity.ts";
import { tracePages } from "../../src/records/trace.ts";
import { appendArrival } from "../../src/run/arrivals.ts";
import { creationEffects } from "../../src/run/create.ts";
import { type Entry, parseEntry } from "../../src/run/entries.ts";
import { isRunId, newRunId } from "../../src/run/ids.ts";
import { loadRun } from "../../src/run/load.ts";
import { openApprovals, type RunState } from "../../src/run/state.ts";
import { takeStep } from "../../src/run/step.ts";
import { createRuntime, type Runtime } from "../../src/runtime.ts";
import { newCommit } from "../../src/storage/store.ts";
import { NO_RESULT } from "../../src/workflows/values.ts";
import { sqliteStore } from "../sqlite-store.ts";
import { memoryBlobs } from "../testing/memory-blobs.ts";
import type { RecordedArrival } from "./case.ts";
import { restore } from "./effects.ts";
import { fenced, type Reach } from "./fence.ts";
import { type Meter, metered } from "./meter.ts";
import { decideAsRecorded } from "./people.ts";
import { standInApp } from "./stand-in-app.ts";
import { standInTool } from "./stand-in-tool.ts";
import type { Tape } from "./tape.ts";
import { Wakes } from "./wakes.ts";

const MAX_WAITS = 5000;

export type Active = Pick<Lesson, "id" | "agent" | "text" | "scope">;

export interface ReplayOptions {
  env: Env;
  meter: Meter;
  /** Those in force. By default, the ones that the recorded run had. */
  lessons?: Active[];
}

/**
 * One try of a case, through the same steps and rules as a served run. It has a store and a clock of its
 * own, and no engine, channel or schedule.
 */
export class Replay {
  readonly #tape: Tape;
  readonly #rt: Runtime;
  readonly #wakes: Wakes;
  readonly #agent: Agent;
  readonly #runId: string;
  readonly #lessons: Active[];
  readonly #arrivals: RecordedArrival[];
  readonly #considered = new Set<string>();

  constructor(app: App, tape: Tape, { env, meter, lessons }: ReplayOptions) {
    const { agent: name, at, arrivals, from = "" } = tape.recorded;
    const agent = app.agents.find((each) => each.name === name);
    if (!agent) throw new SetupError(`The app has no agent "${name}".`);
    if (agent.drive && agent.code === undefined)
      throw new SetupError(`"${name}" is a coding agent. It works outside Belay, so it can't be replayed.`);
    this.#tape = tape;
    this.#lessons = lessons ?? tape.recorded.lessons.map((each) => ({ ...each, scope: { kind: "agent" } }));
    this.#agent = agent;
    this.#arrivals = [...arrivals];
    this.#wakes = new Wakes(Date.parse(at));
    const { now, signal } = this.#wakes;
    // The same id gives the same operation ids, which arguments may hold.
    this.#runId = isRunId(from) ? from : newRunId(now());
    const onRequest = (request: ModelRequest): Promise<void> =>
      this.#deliver(
        ({ when, turn }) => when === "replying" && request.cacheKey === this.#runId && turn === request.turn,
      );
    const useOf = new Map(app.agents.map((each) => [each.name, each.use]));
    this.#rt = createRuntime(
      standInApp(app, tape, (model) => metered(model, { meter, tape, onRequest })),
      env,
      {
        store: sqliteStore(":memory:", { now }),
        blobs: memoryBlobs(),
        ...{ now, signal, outbox: true, parallelReads: 32, stepMs: () => 0 },
        wakeHorizonMs: Number.POSITIVE_INFINITY,
        log() {},
        secret: crypto.randomUUID(),
        publicUrl: "http://localhost",
        standIn: (scope, call, tool) =>
          standInTool({ tape, scope, call, tool }, useOf.get(scope.agent.name) ?? []),
      },
    );
  }

  /** Resolves to the journals of the run and, after it, of its children. */
  async run(): Promise<Entry[][]> {
    const reach: Reach = {};
    try {
      await this.#start();
      await fenced(reach, () => this.#drive());
      if (reach.refused)
        this.#tape.gaps.add(`The app's code tried to ${reach.refused} outside a tool, and was refused.`);
      if (this.#arrivals.some(({ kind }) => kind !== "cancel"))
        this.#tape.gaps.add("The replay ended before a recorded message was due.");
      return await Promise.all([...this.#wakes.runIds].map((runId) => this.#journal(runId)));
    } finally {
      await this.#rt.store.close();
    }
  }

  async #start(): Promise<void> {
    const { recorded } = this.#tape;
    const { agent, context, trigger, requester, thread, earlier } = recorded;
    const scopes = Map.groupBy(this.#lessons, (each) => scopeKey(each.agent, each.scope));
    await this.#rt.store.commit(
      newCommit([...scopes].map(([key, all]) => ({ op: "set", key, value: JSON.stringify(all) }))),
    );
    const lessons = await readLessons(this.#rt, this.#agent, context);
    // To the millisecond, since a workflow's arguments may hold `step.startedAt`.
    const atStart = { ...this.#rt, now: () => Date.parse(recorded.at) };
    const { changes, signals } = creationEffects(atStart, {
      ...{ runId: this.#runId, agent, context, trigger, requester, thread, earlier, lessons },
      ...(await restore(this.#rt.blobs, this.#runId, recorded)),
    });
    await this.#rt.store.commit(newCommit(changes));
    await this.#rt.signal(signals);
  }

  async #drive(): Promise<void> {
    for (let waits = 0; waits < MAX_WAITS; ) {
      const root = this.#arrivals.length > 0 ? await this.#stateOf(this.#runId) : undefined;
      if (root) await this.#deliver((arrival) => isDue(arrival, root));
      const woken = this.#wakes.next();
      if (woken) {
        const receipt = await takeStep(this.#rt, woken);
        if (receipt === "ended" && woken.runId === this.#runId) return;
        if (receipt === "more") await this.#rt.signal([{ kind: "run", ...woken, at: undefined }]);
      } else if (!(await this.#endAWait())) {
        const [arrival] = this.#arrivals;
        // A workflow has no turns, so its cancel comes once nothing recorded is left to move it on.
        if (root?.flow && arrival && !this.#hasCallsLeft()) await this.#deliver(() => true);
        else if (this.#wakes.skipAhead()) waits++;
        else break;
      }
    }
    this.#tape.doubts.add("The replay waits for something that the recording does not have.");
  }

  #hasCallsLeft(): boolean {
    const { calls } = this.#tape.recorded;
    return (
      this.#tape.peek(calls.filter(({ kind, outcome }) => kind !== "local" && outcome === "done")) !==
      undefined
    );
  }

  async #deliver(isNow: (arrival: RecordedArrival) => boolean): Promise<void> {
    for (let [next] = this.#arrivals; next && isNow(next); [next] = this.#arrivals) {
      this.#arrivals.shift();
      const { kind, input: text, trigger = { kind: "api", by: OPERATOR }, from } = next;
      const { context } = this.#tape.recorded;
      const told = await restore(this.#rt.blobs, this.#runId, next);
      const arrivals = {
        message: { type: "message.received", text, by: OPERATOR },
        event: { type: "event.received", ...told, trigger, from, context },
        cancel: { type: "cancel.requested" },
      } as const;
      await appendArrival(this.#rt, this.#runId, arrivals[kind]);
    }
  }

  /** Decides what people are asked, or else sends the next event that a workflow waits for. */
  async #endAWait(): Promise<boolean> {
    const tape = this.#tape;
    const states = (await Promise.all([...this.#wakes.runIds].map((id) => this.#stateOf(id)))).filter(
      (state) => !!state,
    );
    const known = this.#considered.size;
    const isToBeCancelled = states[0]?.flow && this.#arrivals.length > 0 && !this.#hasCallsLeft();
    for (const state of isToBeCancelled ? [] : states) {
      for (const approval of openApprovals(state).filter(({ id }) => !this.#considered.has(id))) {
        this.#considered.add(approval.id);
        await decideAsRecorded(this.#rt, tape, state, approval);
      }
    }
    if (this.#considered.size > known) return true;

    const [heard] = states
      .flatMap(({ calls, created: { agent, runId } }) =>
        [...calls.values()].flatMap((call) => {
          const past = call.step?.kind === "wait" && tape.peek(tape.sameAs(agent, call));
          return past ? [{ runId, call, past, at: Date.parse(past.at ?? tape.recorded.at) }] : [];
        }),
      )
      .sort((a, b) => a.at - b.at);
    if (!heard || !this.#wakes.skipTo(heard.at)) return false;
    const { runId, call, past } = heard;
    tape.take([past]);
    if (past.outcome === "done" && past.result !== NO_RESULT)
      await appendArrival(this.#rt, runId, {
        type: "step.heard",
        call: call.id,
        json: past.result,
        marks: { untrusted: true },
      });
    return true;
  }

  async #stateOf(runId: string): Promise<RunState | undefined> {
    const run = await loadRun(this.#rt, runId);
    return run && !run.ended ? run.state : undefined;
  }

  async #journal(runId: string): Promise<Entry[]> {
    const entries: Entry[] = [];
    for await (const lines of await tracePages(this.#rt, runId)) entries.push(...lines.map(parseEntry));
    return entries;
  }
}

function isDue(
  { turn, when }: RecordedArrival,
  { replies, unfinishedCalls, parked, flow }: RunState,
): boolean {
  if (flow || replies < turn) return false;
  return replies > turn || unfinishedCalls === 0 || (when === "waiting" && parked !== undefined);
}
