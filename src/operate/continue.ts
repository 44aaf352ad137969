import { z } from "zod";
import { chargedNanosOf } from "../children/family.ts";
import { options } from "../definitions/check.ts";
import { reportOf } from "../records/report.ts";
import { loadWholeState } from "../records/trace.ts";
import type { EntryOf } from "../run/entries.ts";
import type { RunState } from "../run/state.ts";
import { scopeOf } from "../run/turn.ts";
import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import type { Change, Check } from "../storage/store.ts";
import { holdThread, readThread } from "../threads/thread.ts";
import { DAY, duration } from "../util/duration.ts";
import { Refusal } from "../util/refusal.ts";
import { iso } from "../util/text.ts";
import { whyNotContinued } from "../workflows/continue.ts";
import { reopenRun } from "./reopen.ts";

export const continuation = options({
  note: z.string().trim().max(20_000).optional().describe("For the model."),
  more: options({
    usd: z.number().positive().max(1e6),
    turns: z.int().min(1),
    toolCalls: z.int().min(1),
    time: duration,
  })
    .partial()
    .optional()
    .describe("Added to the run's budget. By default, as much again of the limit that stopped it."),
  outcomes: z
    .record(z.string(), z.enum(["happened", "not_happened"]))
    .default({})
    .describe("For each write under report.uncertain, by its operationId."),
}).prefault({});
type Continuation = z.infer<typeof continuation>;

const refuse = (why: string): Refusal => new Refusal("cannot_continue", why);

export async function continueRun(
  rt: Runtime,
  runId: string,
  by: string,
  given: Continuation,
): Promise<void> {
  let agent = "";
  await reopenRun(rt, runId, async (state) => {
    agent = state.created.agent;
    const scope = await scopeOf(rt, { state });
    if (typeof scope === "string") throw refuse(scope);
    checkEnding(state);
    checkOutcomes(state, given.outcomes);
    await checkSettled(rt, state, given.outcomes);
    await scope.secrets.learnAll();

    const limit = state.ended?.limit;
    const more: EntryOf<"run.continued">["more"] =
      given.more ?? (limit ? { [limit]: scope.agent.budget[limit] } : {});
    const note = given.note ? scope.secrets.redact(given.note) : undefined;
    const { changes, checks } = await takeThread(rt, state);
    return {
      entry: { type: "run.continued", by, note, more, outcomes: given.outcomes },
      changes: [...changes, ...refillPurse(state)],
      checks,
    };
  });
  await rt.signal([{ kind: "run", runId, agent }]);
}

function checkEnding(state: RunState): void {
  const { status, redacted } = state.ended ?? {};
  if (status !== "failed" && status !== "stopped")
    throw refuse(`Only a run that failed or was stopped can be continued, and this one is ${status}.`);
  if (redacted)
    throw refuse("Its record has been redacted, so it would go on from altered facts. Start a new run.");
  const lost = state.children.find(({ ended }) => !ended);
  if (lost)
    throw refuse(
      `It ended without learning what its child ${lost.runId} did. Look at that, and start a new run.`,
    );
  const why = state.flow && whyNotContinued(state.flow);
  if (why) throw refuse(why);
}

function checkOutcomes(state: RunState, outcomes: Continuation["outcomes"]): void {
  const { uncertain } = reportOf(state);
  const open = uncertain.find(({ operationId }) => !Object.hasOwn(outcomes, operationId));
  if (open) throw refuse(`Say whether ${open.tool} happened: give "${open.operationId}" under outcomes.`);
  if (Object.keys(outcomes).length > uncertain.length)
    throw new Refusal("invalid_request", "outcomes: name only the writes under report.uncertain.");
}

/** "It did not happen" counts only once a request can no longer land, whichever run of the job sent it. */
async function checkSettled(rt: Runtime, state: RunState, outcomes: Continuation["outcomes"]): Promise<void> {
  for (const { runId, ended } of state.children)
    if (ended?.report.uncertain.some(({ operationId }) => outcomes[operationId] === "not_happened"))
      await checkSettled(rt, await loadWholeState(rt, runId), outcomes);
  for (const { tool, write } of state.actions) {
    if (write && outcomes[write.operationId] === "not_happened" && rt.now() < write.settlesAt)
      throw refuse(`${tool} may still land until ${iso(write.settlesAt)}. Look again then.`);
  }
}

async function takeThread(
  rt: Runtime,
  { created, flow }: RunState,
): Promise<{ changes: Change[]; checks: Check[] }> {
  if (!created.thread || flow?.returned) return { changes: [], checks: [] };
  const { openRun, lastRun, unchanged } = await readThread(rt, created.thread);
  // A schedule's runs each have a job of their own.
  const later = openRun ?? (created.trigger.kind === "cron" ? undefined : lastRun);
  if (later && later !== created.runId) throw refuse(`A later run of its thread, ${later}, has taken over.`);
  return { changes: [holdThread(created.thread, created.runId)], checks: [unchanged] };
}

/** What a workflow's children have spent is dropped from the store when its run is sealed. */
function refillPurse(state: RunState): Change[] {
  const amount = chargedNanosOf(state);
  return state.flow
    ? [keys.purseHeld, keys.purseSpent].map((key) => ({
        op: "add",
        key: key(state.created.runId),
        amount,
        ttlMs: 3650 * DAY,
      }))
    : [];
}
