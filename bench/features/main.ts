// npm run bench:features [-- FEATURE... --write]
import { readFileSync, writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { count, duration, times } from "../row.ts";
import { timesOf } from "./clock.ts";
import { evals, startup } from "./command.ts";
import { history } from "./history.ts";
import { compaction, turns } from "./long-runs.ts";
import { retention, waiting } from "./many-runs.ts";
import { files, webhook } from "./payloads.ts";
import { approvals, models, series, table } from "./workflows.ts";

const FEATURES = {
  history,
  waiting,
  retention,
  turns,
  compaction,
  series,
  table,
  models,
  approvals,
  webhook,
  files,
  evals,
  startup,
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { write: { type: "boolean" } },
});
if (positionals.some((name) => !(name in FEATURES)))
  throw new Error(`Give any of the features ${Object.keys(FEATURES).join(", ")}.`);
if (values.write && positionals.length > 0) throw new Error("--write takes every feature.");

// So that the servers that were started are stopped too.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(130));

const lines = ["| Feature | Usual size | Time | Ten times that | Time | Ratio |", "|-|-|-:|-|-:|-:|"];
console.log(lines.join("\n"));
for (const [name, feature] of Object.entries(FEATURES)) {
  if (positionals.length > 0 && !positionals.includes(name)) continue;
  const { usual, unit } = feature;
  // Or the compiling of code would count against the smaller size, and flatter the ratio.
  if (!feature.isServed) await timesOf(feature, usual);
  const [small, large] = [await timesOf(feature, usual), await timesOf(feature, 10 * usual)];
  for (const [job, ms] of small) {
    const more = large.get(job) ?? Number.NaN;
    const cells = [
      `${count(usual)} ${unit}`,
      duration(ms),
      count(10 * usual),
      duration(more),
      times(more / ms),
    ];
    lines.push(`| ${[job, ...cells].join(" | ")} |`);
    console.log(lines.at(-1));
  }
}

if (values.write) {
  const page = new URL("../../docs/performance.md", import.meta.url);
  const [text, place] = [readFileSync(page, "utf8"), /(<!-- features -->).*(<!-- end features -->)/s];
  if (!place.test(text)) throw new Error("docs/performance.md has no place for the table.");
  writeFileSync(
    page,
    text.replace(place, (_, from, to) => [from, ...lines, to].join("\n")),
  );
}
