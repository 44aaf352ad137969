import { type Command, Option } from "commander";
import type { RunStatus } from "../../../src/records/view.ts";
import { amount, collect, count, examples, following, remote } from "./options.ts";

const STATUSES: RunStatus[] = ["queued", "running", "waiting", "succeeded", "failed", "stopped", "cancelled"];

export function addRun(program: Command): void {
  following(remote(program, "run <agent> [input]", "start a run, show its progress, and print its report"))
    .option("--no-wait", "print the run's id, and exit")
    .option("--text <text>", "the input, never taken for JSON or a file's name")
    .option("--context <json>", "the run's context: JSON, or a file that holds it")
    .option("--file <path>", "attach a file (repeatable)", collect)
    .option("--thread <key>", "the thread that the run belongs to")
    .option("--key <key>", "an idempotency key: the same key gives the same run")
    .addOption(
      new Option("--config <file>", "the app to run here if none is listening")
        .env("BELAY_CONFIG")
        .default("belay.config.ts"),
    )
    .addHelpText(
      "after",
      `\nThe input is text, JSON, a file that holds either, or - or nothing for standard input.\n${examples(
        `run returns "The rope is too long." --context '{"order": "A-1001"}'`,
        "run returns ticket.json --file photo.jpg --key ticket-4711",
        "run returns --json --url https://agents.shop.example < ticket.txt",
      )}`,
    )
    .action(async (agent, input, options) => (await import("./run.ts")).run(agent, input, options));
}

export function addRuns(program: Command): void {
  const runs = program
    .command("runs")
    .description("find runs, read their traces, and act on them")
    .addHelpText(
      "after",
      examples(
        "runs --agent returns --status failed",
        "runs A-1001 --since 2027-01-01",
        "runs trace <run>",
        "runs continue <run> --usd 0.5",
      ),
    );
  const reads = (): Promise<typeof import("./runs.ts")> => import("./runs.ts");
  const acts = (): Promise<typeof import("./run-actions.ts")> => import("./run-actions.ts");

  remote(runs, "list [words...]", "list runs, newest first, or search them (the default)")
    .option("--agent <name>", "only this agent's")
    .addOption(new Option("--status <status>", "only these").choices(STATUSES))
    .addOption(new Option("--acceptance <status>", "only these").choices(["pending", "accepted", "rejected"]))
    .option("--attention", "only those that need a person for anything but an approval")
    .option("--since <time>", "created then or later: a day, or a time with its zone")
    .option("--until <time>", "created before then")
    .option("--limit <number>", "how many", count, 20)
    .action(async (words, options) => (await reads()).list(words, options));
  remote(runs, "show <run>", "print a run and its report").action(async (id, options) =>
    (await reads()).showRun(id, options),
  );
  following(remote(runs, "follow <run>", "show a run's progress, and exit with its status")).action(
    async (id, options) => (await import("./follow.ts")).follow(id, options),
  );
  remote(runs, "trace <run>", "print a run's timeline")
    .option("--raw", "print its journal instead, as JSON Lines")
    .action(async (id, options) => (await reads()).trace(id, options));
  remote(runs, "artifacts <run> [path]", "list a run's files, or print one")
    .option("--out <file>", "save it there")
    .action(async (id, path, options) => (await reads()).artifacts(id, path, options));
  remote(runs, "cancel <run>", "cancel a run").action(async (id, options) =>
    (await acts()).cancel(id, options),
  );
  remote(runs, "message <run> <text>", "change the request of an open run").action(
    async (id, text, options) => (await acts()).message(id, text, options),
  );
  following(remote(runs, "continue <run>", "go on with a run that failed or was stopped, and follow it"))
    .option("--no-wait", "do not follow it")
    .option("--note <text>", "for the model")
    .option("--usd <amount>", "more money", amount)
    .option("--turns <number>", "more turns", count)
    .option("--tool-calls <number>", "more tool calls", count)
    .option("--time <duration>", "more time to work, such as 5m")
    .option("--happened <operation>", "this uncertain write happened (repeatable)", collect)
    .option("--not-happened <operation>", "this one did not (repeatable)", collect)
    .action(async (id, options) => (await acts()).continueRun(id, options));
  for (const word of ["accept", "reject"]) {
    remote(runs, `${word} <run>`, `${word} a finished job`)
      .option("--note <text>", "why")
      .action(async (id, options) => (await acts()).mark(id, word === "accept", options));
  }
  remote(runs, "erase <run>", "erase a finished run, with its children, trace and artifacts")
    .option("--yes", "do not ask first")
    .action(async (id, options) => (await acts()).erase(id, options));
}
