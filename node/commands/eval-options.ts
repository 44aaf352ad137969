import { type Command, InvalidArgumentError, Option } from "commander";
import { visible } from "../../src/util/text.ts";
import type { EvalOptions } from "./eval.ts";
import type { AddOptions } from "./eval-add.ts";
import { EXIT } from "./eval-exit.ts";

const HELP = `
Examples:
  belay eval add run_0190...                    make a case of a run, in evals/
  belay eval --repeat 5                         replay every case five times
  belay eval --model gpt-5.5 --model gpt-5.4    compare the second with the first
  belay eval --against old.config.ts            compare this version with that one
  belay eval --json > before.json               then, later: --baseline before.json
  belay eval --lesson les_0190...               try a proposed lesson, and post the results

Exit codes: 0 no regression, 1 a regression, 2 it could not run, 3 a case could not be scored.`;

function count(text: string): number {
  if (!/^[1-9]\d{0,2}$/.test(text)) throw new InvalidArgumentError("Give a number from 1 to 999.");
  return Number(text);
}

function dollars(text: string): number {
  if (text === "none") return Number.POSITIVE_INFINITY;
  if (!/^\d*\.?\d+$/.test(text)) throw new InvalidArgumentError('Give an amount such as 2.50, or "none".');
  return Number(text);
}

/** An eval that could not run must not pass for a regression. */
async function orBroken(work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    const isOurs = error instanceof Error && error.name === "SetupError";
    console.error(isOurs ? visible(`belay: ${error.message}`) : error);
    process.exit(EXIT.broken);
  }
}

export function addEvalCommands(program: Command): void {
  const command = program
    .command("eval")
    .description("replay recorded runs with no real write, and look for regressions")
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : EXIT.broken))
    .argument("[cases...]", "case files or folders (default: evals)")
    .addOption(new Option("--config <file>", "the app's file").env("BELAY_CONFIG").default("belay.config.ts"))
    .option("--repeat <times>", "tries of each case; one that fails gets at least 3", count, 3)
    .option(
      "--model <name>",
      "use this model; give it twice to compare two",
      (name: string, all: string[] = []) => [...all, name],
    )
    .option("--against <file>", "another version's config, to compare with")
    .option("--baseline <file>", "the --json output of an earlier eval, to compare with")
    .option("--lesson <id>", "compare with and without a proposed lesson, and post the results")
    .option("--url <address>", "the app to take runs and active lessons from, with BELAY_API_TOKEN")
    .option("--live-reads", "let a read that is not in the recording reach the real system")
    .option("--max-usd <amount>", 'the most that the whole eval may cost, or "none" (default: 5)', dollars)
    .option("--parallel <tries>", "how many tries run at once", count, 4)
    .option("--json", "print every try, as JSON")
    .addHelpText("after", HELP)
    .action((paths: string[], options: EvalOptions) =>
      orBroken(async () => (await import("./eval.ts")).evaluate(paths, options)),
    );

  command
    .command("add")
    .description("make a case of a run that has ended")
    .argument("<run...>", "a run's id, or its trace file followed by those of its children")
    .option("--out <file>", "where to write it (default: evals/<agent>-<end of the id>.yaml)")
    .option("--force", "replace the file if it is there")
    .configureHelp({ showGlobalOptions: false })
    .addHelpText(
      "after",
      "  --url <address>  the app, with BELAY_API_TOKEN (default: BELAY_PUBLIC_URL, or this machine on PORT)",
    )
    .action((run: string[], _own: unknown, self: Command) =>
      orBroken(async () => (await import("./eval-add.ts")).addCase(run, self.optsWithGlobals<AddOptions>())),
    );
}
