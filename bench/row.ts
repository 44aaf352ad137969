/** One line of the table. `met` is absent where there is no target, or it could not be measured. */
export interface Row {
  job: string;
  belay: string;
  against: string;
  result: string;
  target: string;
  met?: boolean;
}

/** A job's times in milliseconds, Belay's first, for the chart. */
export interface Race {
  title: string;
  times: Record<string, number>;
}

export const duration = (ms: number): string =>
  ms >= 1000
    ? `${(ms / 1000).toFixed(ms >= 10_000 ? 1 : 2)} s`
    : `${ms.toFixed(ms >= 20 ? 0 : ms >= 2 ? 1 : 2)} ms`;

export const times = (ratio: number): string => `${ratio.toFixed(ratio >= 2 ? 1 : 2)}x`;

export const count = (number: number): string => Math.round(number).toLocaleString("en-US");

export function toTable(rows: Row[]): string {
  const lines = rows.map(({ job, belay, against, result, target, met }) => [
    job,
    belay,
    against,
    result,
    target,
    met === undefined ? "" : met ? "met" : "missed",
  ]);
  return [["Job", "Belay", "Against", "Result", "Target", ""], Array(6).fill("-"), ...lines]
    .map((cells) => `| ${cells.join(" | ")} |`)
    .join("\n");
}
