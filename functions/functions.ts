import type { GetStepTools, Inngest, InngestFunction } from "inngest";
import { z } from "zod";
import { deliverNotice } from "../src/channels/deliver.ts";
import type { Agent } from "../src/definitions/job.ts";
import { keepHouse } from "../src/operate/housekeeping.ts";
import { type Receipt, takeStep, type Woken } from "../src/run/step.ts";
import { sweep, wakeAtDeadlines } from "../src/run/sweep.ts";
import type { Runtime } from "../src/runtime.ts";
import { RUN_FINISHED } from "../src/triggers/events/event.ts";
import { receiveEvent } from "../src/triggers/events/receive.ts";
import { throwProblem } from "../src/triggers/outcome.ts";
import { wakeSchedules } from "../src/triggers/schedules/scheduler.ts";
import { SECOND } from "../src/util/duration.ts";
import { addressOf, functionIds, HOUSEKEEPING_DUE, NOTICE_QUEUED, RUN_WOKEN, SLOT_DUE } from "./events.ts";

export interface FunctionOptions {
  /** For an agent that sets none. */
  concurrency: number;
  /** True once this process wants no further step. */
  stopping(): boolean;
}

/** Inngest ends a function run at 1,000 steps. */
const MAX_STEPS = 900;
/** Each minute would use up Inngest's free plan by itself. */
const SWEEP_CRON = "*/10 * * * *";
/** Inngest's most. Until its run is stored, an event is held by nothing else. */
const EVENT_RETRIES = 20;

const runRef = z.object({ runId: z.string(), agent: z.string(), counted: z.boolean().optional() });
const noticeRef = z.object({ noticeId: z.string() });
const slotRef = z.object({ at: z.number() });

type Steps = GetStepTools<Inngest>;

export function createFunctions(
  inngest: Inngest,
  rt: Runtime,
  options: FunctionOptions,
): InngestFunction.Any[] {
  const triggers = (event: string, id: string) => [
    { event, if: `event.data.to == "${addressOf(rt.app, id)}"` },
  ];
  const wake = ({ runId, agent, counted }: Woken): Promise<boolean> =>
    rt.signal([{ kind: "run", runId, agent, counted }]);

  /** The journal holds the state, so a fresh function run can always take over. */
  async function advance(run: Woken, step: Steps): Promise<Receipt | "handed over"> {
    for (let count = 1; ; count++) {
      const receipt = await step.run(`step-${count}`, async () => {
        if (count <= MAX_STEPS && !options.stopping()) return takeStep(rt, run);
        await wake(run);
        return "handed over" as const;
      });
      if (receipt !== "more") return receipt;
    }
  }

  function runFunction(id: string, limits: Pick<InngestFunction.Options, "concurrency" | "throttle"> = {}) {
    const runOf = (data: unknown): Woken => ({
      ...runRef.parse(data),
      ...(limits.throttle && { counted: true }),
    });
    return inngest.createFunction(
      {
        id,
        triggers: triggers(RUN_WOKEN, id),
        ...limits,
        // Inngest giving up does not end a run: only its journal can.
        onFailure: ({ event }) => wake(runOf(event.data.event.data)),
      },
      ({ event, step, attempt }) =>
        advance({ ...runOf(event.data), at: event.ts, retried: attempt > 0 }, step),
    );
  }

  /** Two functions on one limit. A throttle counts starts, and an approval must not queue behind them. */
  function agentFunctions({
    name,
    concurrency: limit = options.concurrency,
    throttle,
  }: Agent): InngestFunction.Any[] {
    const concurrency = { scope: "env", key: `"${addressOf(rt.app, name)}"`, limit } as const;
    return [
      runFunction(functionIds.start(name), {
        concurrency,
        throttle: throttle && { limit: throttle.runs, period: `${throttle.per / SECOND}s` },
      }),
      runFunction(functionIds.resume(name), { concurrency }),
    ];
  }

  /** One for each name, since a function takes ten triggers at most. */
  const eventFunction = (name: string) =>
    inngest.createFunction(
      { id: functionIds.event(name), triggers: [{ event: name }], retries: EVENT_RETRIES },
      async ({ event, runId }) => {
        const outcomes = await receiveEvent(rt, { name, id: event.id || runId, data: event.data ?? {} });
        // One that was refused would only be refused again.
        throwProblem(outcomes.filter(({ outcome }) => outcome === "failed"));
        return outcomes.map(({ agent, outcome, id }) => ({ agent, outcome, id }));
      },
    );

  /** Each further round is a function run of its own, since steps can share a request, and so its limit on calls. */
  async function tidy(): Promise<void> {
    if (await keepHouse(rt)) await rt.signal([{ kind: "housekeeping" }]);
  }

  return [
    ...rt.app.agents.flatMap(agentFunctions),
    // A finished run tells the app's agents itself.
    ...[...rt.events.keys()].filter((name) => name !== RUN_FINISHED).map(eventFunction),
    inngest.createFunction(
      { id: functionIds.schedules, triggers: triggers(SLOT_DUE, functionIds.schedules) },
      ({ event }) => wakeSchedules(rt, slotRef.parse(event.data).at),
    ),
    runFunction(functionIds.orphans),
    inngest.createFunction(
      // A notice keeps its own retries in the store.
      { id: functionIds.notices, triggers: triggers(NOTICE_QUEUED, functionIds.notices), retries: 0 },
      ({ event }) => deliverNotice(rt, noticeRef.parse(event.data).noticeId),
    ),
    inngest.createFunction(
      {
        id: functionIds.spans,
        triggers: triggers(NOTICE_QUEUED, functionIds.spans),
        retries: 0,
        // A collector that hangs must not take up all that a plan allows at once.
        concurrency: {
          scope: "env",
          key: `"${rt.app.name}:spans"`,
          limit: Math.max(2, Math.floor(options.concurrency / 5)),
        },
      },
      ({ event }) => deliverNotice(rt, noticeRef.parse(event.data).noticeId),
    ),
    inngest.createFunction(
      { id: functionIds.sweep, triggers: [{ cron: SWEEP_CRON }], retries: 1 },
      async () => {
        // First, or it would take what the sweep puts off for a deadline.
        await wakeAtDeadlines(rt);
        const woken = await sweep(rt);
        await tidy();
        return woken;
      },
    ),
    inngest.createFunction(
      {
        id: functionIds.housekeeping,
        triggers: triggers(HOUSEKEEPING_DUE, functionIds.housekeeping),
        concurrency: { scope: "env", key: `"${rt.app.name}:housekeeping"`, limit: 1 },
      },
      tidy,
    ),
  ];
}
