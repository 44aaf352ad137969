#!/usr/bin/env node
import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { parseEnv } from "node:util";
import { Command, InvalidArgumentError, Option } from "commander";
import { SetupError } from "../src/definitions/setup-error.ts";
import { addEvalCommands } from "./commands/eval-options.ts";
import type { InitOptions } from "./commands/init.ts";
import { addLessonCommands } from "./commands/lessons-options.ts";
import { addAgents } from "./commands/remote/agent-options.ts";
import { addApprovals } from "./commands/remote/approval-options.ts";
import { EXIT, reportFailure } from "./commands/remote/exit.ts";
import { DEFAULT_PORT } from "./commands/remote/options.ts";
import { addRun, addRuns } from "./commands/remote/run-options.ts";
import type { SendOptions } from "./commands/send.ts";
import type { ServeOptions } from "./commands/serve.ts";
import { ownManifest } from "./own-package.ts";
import { decode } from "./saved-text.ts";

function port(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535)
    throw new InvalidArgumentError("Give a number from 0 to 65535.");
  return Number(text);
}

function loadEnvFile(named: string | undefined): void {
  if (named && !existsSync(named))
    throw new SetupError(`BELAY_ENV_FILE names ${named}, which does not exist.`);
  const file = named || ".env";
  if (!existsSync(file)) return;
  for (const [name, value] of Object.entries(parseEnv(decode(readFileSync(file), file))))
    process.env[name] ??= value;
}

const program = new Command("belay")
  .description("Runs durable, budgeted AI agents.")
  .version(ownManifest.version)
  .exitOverride(({ exitCode }) => process.exit(exitCode && EXIT.usage));

const appCommand = (name: string, description: string): Command =>
  program
    .command(name)
    .description(description)
    .addOption(
      new Option("--config <file>", "the app's file").env("BELAY_CONFIG").default("belay.config.ts"),
    );

const serverCommand = (name: string, description: string): Command =>
  appCommand(name, description)
    .addOption(new Option("--port <number>", "the port").env("PORT").argParser(port).default(DEFAULT_PORT))
    .option("--host <address>", "the address to listen on", "127.0.0.1");

// Each command is loaded when it is used, so that --help starts at once.

program
  .command("init")
  .description("make a new project")
  .argument("[folder]", "where to make it", ".")
  .option("--from <source>", "a git URL or a tarball to install Belay from (default: this copy, packed)")
  .action(async (folder: string, options: InitOptions) =>
    (await import("./commands/init.ts")).init(folder, options),
  );

serverCommand("serve", "run an app")
  .addOption(new Option("--outbox").hideHelp())
  .action(async (options: ServeOptions) => (await import("./commands/serve.ts")).serve(options));

serverCommand("dev", "run an app with reload, generated secrets and a local outbox").action(
  async (options: ServeOptions) =>
    (await import("./commands/dev.ts")).dev(options, fileURLToPath(import.meta.url)),
);

serverCommand("doctor", "try each configured service, and say what to fix").action(
  async (options: ServeOptions) => (await import("./commands/doctor.ts")).doctor(options),
);

appCommand("send", "sign a test delivery, send it to a webhook, and say what became of it")
  .argument("<webhook>", "the webhook's name")
  .argument("[payload]", "JSON, a file that holds it, or - for standard input (default: what is piped in)")
  .option("--topic <topic>", "the kind of event, such as issues")
  .option("--id <id>", "the delivery's id (default: a new one)")
  .option("--url <address>", "the app's address (default: BELAY_PUBLIC_URL, or this machine on PORT)")
  .action(async (name: string, payload: string | undefined, options: SendOptions) =>
    (await import("./commands/send.ts")).send(name, payload, options),
  );

program
  .command("link")
  .description("print a person's link to an approval")
  .argument("<approval>", "the approval's id")
  .argument("<person>", 'a name from the app\'s people, or "operator"')
  .option("--url <address>", "the app's address (default: BELAY_PUBLIC_URL, or this machine on PORT)")
  .action(async (approval: string, person: string, options: { url?: string }) =>
    (await import("./commands/link.ts")).link(approval, person, options),
  );

addRun(program);
addRuns(program);
addApprovals(program);
addAgents(program);
addEvalCommands(program);
addLessonCommands(program);

try {
  loadEnvFile(process.env.BELAY_ENV_FILE);
  await program.parseAsync();
} catch (error) {
  await reportFailure(error);
}
