// npm run bench [-- SECTION... --rounds N --write]
import { readFileSync, writeFileSync } from "node:fs";
import { cpus, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { chartOf } from "./chart.ts";
import { toTable } from "./row.ts";
import { embedded } from "./sections/embedded.ts";
import { growth, waiting } from "./sections/growth.ts";
import { inngest } from "./sections/inngest.ts";
import { intake } from "./sections/intake.ts";
import { store } from "./sections/store.ts";
import { worker } from "./sections/worker.ts";
import { type Findings, onStage } from "./stage.ts";

const SECTIONS = { inngest, embedded, store, growth, intake, waiting, worker };

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: "string", default: "3" }, write: { type: "boolean" } },
});
const rounds = Number(values.rounds);
if (positionals.some((name) => !(name in SECTIONS)) || !(rounds >= 1))
  throw new Error(`Give --rounds a number, and any of the sections ${Object.keys(SECTIONS).join(", ")}.`);
if (values.write && (positionals.length > 0 || !process.env.INNGEST_BASE_URL))
  throw new Error("--write takes every section, and so INNGEST_BASE_URL.");

// So that the servers that were started are stopped too.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(130));

const findings: Findings[] = [];
for (const [name, section] of Object.entries(SECTIONS)) {
  if (positionals.length > 0 && !positionals.includes(name)) continue;
  console.error(`Measuring: ${name}`);
  const found = await onStage(section, rounds);
  for (const { job, belay, result } of found.rows) console.error(`  ${job}: ${belay} ${result}`);
  findings.push(found);
}

const machine = `${cpus().length} cores (${cpus()[0]?.model.trim()}), ${Math.round(totalmem() / 2 ** 30)} GB, Node ${process.versions.node}`;
const table = `${toTable(findings.flatMap(({ rows }) => rows))}\n\nOn ${machine}, with a scripted model.`;
console.log(table);

if (values.write) {
  const page = new URL("../docs/performance.md", import.meta.url);
  writeFileSync(
    page,
    readFileSync(page, "utf8").replace(
      /(<!-- table -->).*(<!-- end -->)/s,
      (_, from, to) => `${from}\n${table}\n${to}`,
    ),
  );
  writeFileSync(new URL("performance.svg", page), chartOf(findings.flatMap(({ races = [] }) => races)));
}
