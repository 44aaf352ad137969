import { alertOnce } from "../../channels/routes.ts";
import { asKept } from "../../records/redaction.ts";
import { outputOf } from "../../records/view.ts";
import type { Ending } from "../../run/entries.ts";
import type { RunState } from "../../run/state.ts";
import type { Runtime } from "../../runtime.ts";
import { DAY } from "../../util/duration.ts";
import { shorten } from "../../util/text.ts";
import { isProblem } from "../outcome.ts";
import type { Trigger } from "../trigger.ts";
import { RUN_FINISHED } from "./event.ts";
import { receiveEvent } from "./receive.ts";

/** The `data` of the event "belay/run.finished". */
export interface RunFinished {
  app: string;
  runId: string;
  agent: string;
  status: Ending["status"];
  /** The run's output. If `truncated`, it is the start of its text, and the whole is at `GET /v1/runs/:id`. */
  output: unknown;
  truncated: boolean;
  /** Why the run failed or was stopped. */
  reason: string | null;
  trigger: Trigger;
}

/** Even as escapes, both stay far below the 256 KB of an event on Inngest's free plan. */
const MAX_CHARS = { output: 16_000, reason: 2000 };
/** How long a listener that throws gets to be mended. */
const GIVE_UP_AFTER_MS = DAY;

/**
 * Tells the app's own agents, and Inngest, that a run has ended. Resolves to false if that must be tried
 * again. Both know a repeat by its id.
 */
export async function announceFinish(
  rt: Runtime,
  { created, ended, marks, continued }: RunState,
): Promise<boolean> {
  // A child's parent speaks for it.
  if (!ended || created.parent) return true;
  const { runId, agent, trigger } = created;
  const { status, output = "", reason } = ended;
  const truncated = output.length > MAX_CHARS.output;
  const data: RunFinished = {
    app: rt.app.name,
    runId,
    agent,
    status,
    output: truncated ? shorten(output, MAX_CHARS.output, asKept({ rt })) : outputOf(ended),
    truncated,
    reason: reason === undefined ? null : shorten(reason, MAX_CHARS.reason, asKept({ rt })),
    trigger,
  };
  const event = { name: RUN_FINISHED, id: `${runId}:finished${continued.length || ""}`, data };
  const chain = [...((trigger.kind === "event" && trigger.chain) || []), agent];
  const [isOut = true, outcomes] = await Promise.all([
    rt.publish?.(event),
    receiveEvent(rt, { ...event, chain, marks }),
  ]);

  for (const problem of outcomes.filter(isProblem)) {
    const text = `The agent "${problem.agent}" could not follow the run ${runId}. ${problem.reason}`;
    await alertOnce(rt, ["follower", String(problem.agent)], text);
  }
  const isHeard = !outcomes.some(({ outcome }) => outcome === "failed");
  return isOut && (isHeard || rt.now() > ended.at + GIVE_UP_AFTER_MS);
}
