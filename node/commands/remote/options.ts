import { type Command, InvalidArgumentError } from "commander";
import { EXIT } from "./exit.ts";

export const DEFAULT_PORT = 8787;

const SHARED_HELP = `
The token is BELAY_API_TOKEN, also from .env, or on this machine the one that belay dev made.
Exit codes: ${Object.entries(EXIT)
  .map(([name, code]) => `${code} ${name}`)
  .join(", ")}.`;

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

const numberLike =
  (pattern: RegExp, advice: string) =>
  (text: string): number => {
    if (!pattern.test(text)) throw new InvalidArgumentError(advice);
    return Number(text);
  };
export const count = numberLike(/^[1-9]\d*$/, "Give a whole number, from 1.");
export const amount = numberLike(/^\d*\.?\d+$/, "Give a number, such as 0.5.");

export const examples = (...lines: string[]): string =>
  `\nExamples:\n${lines.map((line) => `  belay ${line}\n`).join("")}`;

export function remote(parent: Command, usage: string, description: string): Command {
  return parent
    .command(usage, { isDefault: usage.startsWith("list") })
    .description(description)
    .option("--url <address>", "the app (default: BELAY_PUBLIC_URL, or this machine on PORT)")
    .option("--json", "print only JSON on standard output")
    .addHelpText("after", SHARED_HELP)
    .hook("preAction", () => {
      // A reader such as `head` may leave early.
      process.stdout.on("error", (error) =>
        process.exit(error.code === "EPIPE" ? EXIT.succeeded : EXIT.failed),
      );
    });
}

export const following = (command: Command): Command =>
  command
    .option("--wait", "stay while the run waits for a person (default: only on a terminal)")
    .option("--patience <seconds>", "how long to wait for an app that stops answering", amount, 60);
