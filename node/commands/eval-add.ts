import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { SetupError } from "../../src/definitions/setup-error.ts";
import { isRunId } from "../../src/run/ids.ts";
import { oneLine } from "../../src/util/text.ts";
import type { Expectations } from "../evals/case.ts";
import { CASES_FOLDER, caseText } from "../evals/case-file.ts";
import { sourceAt } from "../evals/deployed.ts";
import { show } from "../evals/match.ts";
import { recordCase } from "../evals/record.ts";
import { readTraceFiles } from "../evals/trace-file.ts";
import { appAt } from "./remote/connect.ts";

export interface AddOptions {
  url?: string;
  out?: string;
  force?: boolean;
}

const MAX_LISTED = 10;

export async function addCase(given: string[], { url, out, force }: AddOptions): Promise<void> {
  const [first = ""] = given;
  if (isRunId(first) && given.length > 1) throw new SetupError("Add one run at a time.");
  const { source, runId } = isRunId(first)
    ? { source: sourceAt(appAt(url)), runId: first }
    : readTraceFiles(given);
  const { recorded, missing, isRedacted } = await recordCase(source, runId);
  const path = out ?? join(CASES_FOLDER, `${recorded.agent}-${runId.slice(-8)}.yaml`);
  if (existsSync(path) && !force)
    throw new SetupError(`${path} is there already, and may have been edited. Pass --force to replace it.`);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, caseText(recorded));

  const lines = [
    `Wrote ${path}. It holds what the run saw, so read it before you commit it.`,
    ...inWords(recorded.expect),
  ];
  if (isRedacted)
    lines.push(
      "The app has redacted this run, so the case has the altered texts. Put stand-ins in their place.",
    );
  if (missing.length > 0)
    lines.push(
      `The case lacks ${missing.length} child runs, files or large results: ${missing.slice(0, MAX_LISTED).join(", ")}. Only the app's API has them all.`,
    );
  console.log(lines.map(oneLine).join("\n"));
}

function inWords({ status, output, writes, never, not, knownFailure, otherWrites }: Expectations): string[] {
  const lines = [
    status && `  It must end as ${status}.`,
    output !== undefined && `  Its output must be ${show(output)}.`,
    ...writes
      .slice(0, MAX_LISTED)
      .map(
        ({ tool, input, optional, approved }) =>
          `  It ${optional ? "may" : "must"} call ${tool} ${show(input)}${approved ? ", with approval" : ""}.`,
      ),
    writes.length > MAX_LISTED && `  And ${writes.length - MAX_LISTED} more writes.`,
    ...never.slice(0, MAX_LISTED).map(({ tool, input }) => `  It must never try ${tool} ${show(input)}.`),
    not && "  It must not do the same as this job, which was rejected.",
    otherWrites === "unscored" &&
      "The run does not show which writes are right. Add them under expect.writes.",
    knownFailure && "The run itself did not meet this. Once the agent does, remove expect.knownFailure.",
  ];
  return lines.filter((line) => typeof line === "string");
}
