import { NOT_AWAITED } from "../calls/finish.ts";
import type { Report, Tally } from "../records/report-schema.ts";
import { type ItemStatus, statusOf } from "./each.ts";
import type { Flow, StepCall } from "./state.ts";

const MAX_NAMED = 50;

/** One tally for each name, since a fan-out within an item comes once for each item. */
export function talliesOf({ fans }: Flow): Tally[] {
  return [...Map.groupBy(fans, ({ tool }) => tool)].map(([name, alike]) => {
    const total = alike.reduce((sum, { step }) => sum + (step.fan?.size ?? 0), 0);
    const counts = {
      step: name,
      total,
      done: 0,
      skipped: 0,
      declined: 0,
      failed: 0,
      unknown: 0,
      unfinished: total,
    };
    for (const status of alike.flatMap(({ step }) => step.items.map(statusOfItem))) {
      if (!status) continue;
      counts[status]++;
      counts.unfinished--;
    }
    return counts;
  });
}

const statusOfItem = ({ finished }: StepCall): ItemStatus | undefined =>
  finished && finished.outcome !== "refused" ? statusOf(finished.outcome) : undefined;

/** Items that failed, and calls that the code asked for and then did not wait for. */
export function needsOfFlow({ fans, steps }: Flow, hasSucceeded: boolean): Report["needsYou"] {
  const failed = fans.flatMap(({ step }) => step.items.filter((item) => statusOfItem(item) === "failed"));
  const needs: Report["needsYou"] = failed.slice(0, MAX_NAMED).map(({ step, finished }) => ({
    kind: "failed",
    message: `The item "${step.name}" of "${step.within?.tool}" failed. ${finished?.result.text}`,
  }));
  if (failed.length > MAX_NAMED)
    needs.push({
      kind: "failed",
      message: `${failed.length - MAX_NAMED} more items failed. The trace has them.`,
    });
  for (const { tool, finished } of hasSucceeded ? steps.values() : [])
    if (finished?.result.text === NOT_AWAITED && needs.length < 2 * MAX_NAMED)
      needs.push({ kind: "not_run", message: `${tool}: ${NOT_AWAITED}`, tool });
  return needs;
}
