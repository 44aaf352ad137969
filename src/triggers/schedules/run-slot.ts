import { alertOnce } from "../../channels/routes.ts";
import { acceptOccurrence } from "../../run/create.ts";
import type { Runtime } from "../../runtime.ts";
import { SECOND } from "../../util/duration.ts";
import { toText } from "../../util/json.ts";
import { iso } from "../../util/text.ts";
import { withTimeout } from "../../util/time.ts";
import { recordOutcomes } from "../deliveries.ts";
import type { Listener } from "../listeners.ts";
import { isProblem, type Outcome, outcomeFor } from "../outcome.ts";
import type { Cron } from "./cron.ts";

/** The other schedules wait for this one's `input` and `context`. */
const TIMEOUT_MS = 10 * SECOND;

export interface Schedule extends Listener<Cron<unknown>> {
  name: string;
  /** Changes with the agent, the name, the expression or the zone. */
  key: string;
}

/** Starts a slot's run, once. `firstDue` is earlier if slots were missed. Resolves to false if it must be tried again. */
export async function runSlot(
  rt: Runtime,
  schedule: Schedule,
  slot: number,
  firstDue: number,
): Promise<boolean> {
  const { agent, name, key } = schedule;
  const outcome = await outcomeFor(agent.name, () =>
    withTimeout(TIMEOUT_MS, () => accept(rt, schedule, slot)),
  );
  // Another replica was first, and has made the record.
  if (outcome.outcome === "duplicate") return true;

  const record = (time: number, each: Outcome): Promise<void> =>
    recordOutcomes(rt, { kind: "cron", name, id: iso(time) }, [{ agent: agent.name, ...each }]);
  if (firstDue < slot && !isProblem(outcome)) {
    const reason = `It was missed, as was any other slot before ${iso(slot)}. Only the latest runs.`;
    await record(firstDue, { outcome: "skipped", reason });
  }
  await record(slot, outcome);
  if (!isProblem(outcome)) return true;
  await alertOnce(
    rt,
    ["schedule", key],
    `The schedule "${name}" could not start its run for ${iso(slot)}, and is being tried again. ${outcome.reason}`,
  );
  return false;
}

async function accept(rt: Runtime, { agent, trigger, name, key }: Schedule, slot: number): Promise<Outcome> {
  const { expression, timezone, overlap } = trigger;
  const local = new Date(slot).toLocaleString("en-US", {
    timeZone: timezone,
    dateStyle: "full",
    timeStyle: "long",
  });
  const told = `This is the scheduled run for ${iso(slot)}, which in ${timezone} is ${local}.`;
  const given = await trigger.input?.({ slot: new Date(slot) });
  const { outcome, id } = await acceptOccurrence(rt, agent, {
    trigger: { kind: "cron", name, expression, timezone, slot: iso(slot) },
    input: { value: agent.input ? given : `${told}\n\n${toText(given)}`.trimEnd() },
    context: (await trigger.context?.({ slot: new Date(slot) })) ?? {},
    once: [["cron", key, iso(slot)]],
    ...(overlap === "skip" && { thread: `cron:${key}`, skipIfBusy: true }),
  });
  return { outcome, id, reason: outcome === "skipped" ? "An earlier slot's run is still open." : undefined };
}
