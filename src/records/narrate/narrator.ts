import type { Entry } from "../../run/entries.ts";
import { line, narrate } from "./entries.ts";

type Step = Extract<Entry, { type: "step.started" }>;

/** A fan-out's count is told at each tenth, and at most once in this many items. */
const MIN_ITEMS_A_COUNT = 10;

export interface Narrator {
  /** An entry in words. It must be given each of its run's entries, in order. */
  tell(entry: Entry): string[];
  /** Whether a call belongs to an item whose steps are not shown. */
  isQuiet(call: string | undefined): boolean;
}

/** Of a workflow's fan-out it shows the first item step by step, and of the others only what goes wrong. */
export function narrator(): Narrator {
  const steps = new Map<string | undefined, Step>();
  /** The item that is shown, for each fan-out. */
  const shown = new Map<string | undefined, string>();
  const ended = new Map<Step, number>();

  function isQuiet(call: string | undefined): boolean {
    const step = steps.get(call);
    if (!step) return false;
    return (step.kind === "item" && shown.get(step.within) !== call) || isQuiet(step.within);
  }

  function start(step: Step): string[] {
    steps.set(step.call, step);
    if (step.kind === "item" && !step.taken && !shown.has(step.within)) shown.set(step.within, step.call);
    if (isQuiet(step.call)) return [];
    const more = step.fan ? `${step.fan.size} items. One is shown, and any that goes wrong.` : step.arguments;
    return [line(step.kind === "item" ? "item" : "step", [step.name, more].filter(Boolean).join(": "))];
  }

  function count(entry: Entry): string[] {
    const item = entry.type === "call.finished" ? steps.get(entry.call) : undefined;
    const each = item?.kind === "item" ? steps.get(item.within) : undefined;
    if (!each?.fan || isQuiet(each.call)) return [];
    const soFar = (ended.get(each) ?? 0) + 1;
    ended.set(each, soFar);
    const stride = Math.max(MIN_ITEMS_A_COUNT, Math.ceil(each.fan.size / 10));
    return soFar % stride === 0
      ? [line("items", `${each.name}: ${soFar} of ${each.fan.size} have ended`)]
      : [];
  }

  function tell(entry: Entry): string[] {
    if (entry.type === "step.started") return start(entry);
    const step = "call" in entry ? steps.get(entry.call) : undefined;
    if (!step || !isQuiet(step.call) || entry.type === "approval.requested") return narrate(entry);
    if (entry.type === "call.unknown")
      return [
        line(
          "unknown",
          `${steps.get(step.within)?.name}: it is looked up, not repeated. The call ${entry.cause}`,
        ),
      ];
    // A denial or an expiry comes to every row of a table, and the report counts them.
    const isNews =
      entry.type === "call.finished" &&
      step.kind === "item" &&
      !step.taken &&
      !["done", "denied", "expired"].includes(entry.outcome);
    return isNews ? [line(entry.outcome, `${step.name}: ${entry.result.text}`)] : [];
  }

  return { tell: (entry) => [...tell(entry), ...count(entry)], isQuiet };
}
