import { oneLine } from "../../src/util/text.ts";
import { table } from "../commands/remote/output.ts";
import type { Try } from "./score.ts";
import type { CaseResult, Measures, SuiteResult } from "./suite.ts";

const MAX_LINES_OF_A_KIND = 5;

export function cell({
  passed,
  of,
  usd,
  ms,
  tries = [],
}: Omit<Measures, "label"> & { tries?: Try[] }): string {
  if (of === 0) return "-";
  const times = tries.map((each) => each.ms);
  const seconds = (value: number): string => (value / 1000).toFixed(2);
  const spread = times.length > 1 ? ` (${seconds(Math.min(...times))}-${seconds(Math.max(...times))})` : "";
  return `${passed}/${of}  ${usd === null ? "$?" : `$${usd.toFixed(4)}`}  ${seconds(ms)}s${spread}`;
}

function details({ name, sides }: CaseResult): string[] {
  const lines = sides.flatMap(({ label, tries }) => {
    const side = sides.length > 1 ? `[${label}] ` : "";
    const counted = (intro: string, texts: string[]): string[] => {
      const kinds = [...Map.groupBy(texts, (text) => text)].map(
        ([text, all]) => `${side}${intro} (${all.length}x): ${text}`,
      );
      const more = kinds.length - MAX_LINES_OF_A_KIND;
      return more > 0
        ? [...kinds.slice(0, MAX_LINES_OF_A_KIND), `${side}and ${more} more; see --json`]
        : kinds;
    };
    return [
      ...counted(
        "failed",
        tries.flatMap(({ result, problems }) => (result === "failed" ? problems : [])),
      ),
      ...counted(
        "unscored",
        tries.flatMap(({ doubts }) => doubts),
      ),
      ...counted(
        "unrecorded read",
        tries.flatMap(({ unrecordedReads }) => unrecordedReads),
      ),
    ];
  });
  return lines.length > 0 ? ["", oneLine(name), ...lines.map((line) => `  ${oneLine(line)}`)] : [];
}

export function describeSuite(suite: SuiteResult): string {
  const { cases, totals, models, spentUsd } = suite;
  const tries = cases.flatMap(({ sides }) => sides.flatMap((side) => side.tries));
  const listed = (intro: string, all: string[]): string[] =>
    all.length > 0 ? [`${intro}:`, ...[...new Set(all)].sort().map((each) => `  ${oneLine(each)}`)] : [];
  const count = (verdict: CaseResult["verdict"]): number =>
    cases.filter((each) => each.verdict === verdict).length;
  const endings = {
    regressed: count("regressed")
      ? `Regressed: ${count("regressed")} of ${cases.length} cases.`
      : "Regressed: no one case shows it, but together they pass less often than chance explains.",
    unscored: `No verdict: ${count("unscored")} of ${cases.length} cases could not be scored.`,
    passed: "No regression.",
  };
  return [
    ...table([
      ["Passes, and a try's cost and time", ...totals.map(({ label }) => oneLine(label)), ""],
      ...cases.map(({ name, sides, verdict }) => [oneLine(name), ...sides.map(cell), verdict]),
      ["In all", ...totals.map(cell), ""],
    ]),
    ...cases.flatMap(details),
    "",
    ...listed(
      "Taken from the recording, not run",
      tries.flatMap(({ replayed }) => replayed),
    ),
    ...listed(
      "Not scored, for want of the real system",
      tries.flatMap(({ notScored }) => notScored),
    ),
    oneLine(`Models: ${models.join("; ") || "none"}.`),
    `It cost $${spentUsd.toFixed(4)}. No write was made.`,
    ...(suite.reachedCeiling ? ["It stopped at its ceiling. Raise --max-usd."] : []),
    ...(count("flaky") ? [`Flaky: ${count("flaky")}. That may be chance; a higher --repeat tells.`] : []),
    ...(count("still failing") ? [`Still failing, as before: ${count("still failing")}.`] : []),
    endings[suite.verdict],
  ].join("\n");
}
