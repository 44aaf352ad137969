import { formatUsd } from "../../budget/money.ts";
import { oneLine } from "../../util/text.ts";
import type { RunView } from "../view.ts";

const MAX_WRITES = 5;

const STANDING = {
  queued: "is queued",
  running: "is running",
  waiting: "is waiting",
  succeeded: "succeeded",
  failed: "failed",
  stopped: "stopped",
  cancelled: "was cancelled",
};

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** How a run stands, and its report, in words. */
export function narrateReport({ status, usage, output, report }: RunView): string[] {
  const cost =
    usage.usd === null ? "cost unknown" : `${usage.estimated ? "up to " : ""}${formatUsd(usage.usd)}`;
  const few = (label: string, all: string[]): string[] =>
    [
      ...all.slice(0, MAX_WRITES),
      ...(all.length > MAX_WRITES ? [`${all.length - MAX_WRITES} more`] : []),
    ].map((text) => `${label}: ${text}`);
  const details = [
    ...(report.items ?? []).map(({ step, total, ...counts }) => {
      const parts = Object.entries(counts).flatMap(([status, count]) =>
        count > 0 ? `${count} ${status}` : [],
      );
      return `${step}, ${counted(total, "item")}: ${parts.join(", ")}`;
    }),
    ...few(
      "done",
      report.done.map((each) => `${each.tool}, confirmed by ${each.confirmedBy}: ${each.evidence}`),
    ),
    ...few(
      "proposed",
      report.proposed.map(({ tool, input }) => `${tool} ${JSON.stringify(input)}`),
    ),
    ...report.uncertain.map(
      ({ tool, cause, operationId }) => `uncertain: ${tool}: ${cause} (operation ${operationId})`,
    ),
    ...report.checks.map(({ name, status }) => `check ${status}: ${name}`),
    ...report.needsYou.map(({ message }) => `needs you: ${message}`),
    ...(output === null ? [] : [`result: ${JSON.stringify(output)}`]),
  ];
  return [
    `The run ${STANDING[status]}: ${counted(usage.turns, "turn")}, ${counted(usage.toolCalls, "tool call")}, ${cost}.`,
    ...details.map((text) => `  ${oneLine(text)}`),
  ];
}
