import { z } from "zod";
import { type Capability, capability } from "../../capabilities/capability.ts";
import { checkOptions, options } from "../../definitions/check.ts";
import { tool } from "../../definitions/tool.ts";
import type { CodeCheck } from "../../done/check.ts";
import { cutAfter, cutBefore, type Redact } from "../../util/cut.ts";
import { type Duration, duration, MINUTE } from "../../util/duration.ts";
import { justBash } from "./just-bash.ts";
import type { CommandResult, Sandbox } from "./sandbox.ts";

export type { CommandOptions, CommandResult, Sandbox } from "./sandbox.ts";
export { justBash };

export interface ShellOptions {
  /** `justBash()` by default. */
  sandbox?: Sandbox;
  /** For one command. 5 seconds by default, since a busy one holds up its process, and leases last 10. */
  timeout?: Duration;
}

/** For each of stdout and stderr. */
const MAX_OUTPUT_CHARS = 20_000;
const MAX_CHECK_CHARS = 1800;
const SAVE_WITHIN_MS = MINUTE;

const shellOptions = options({
  sandbox: z
    .custom<Sandbox>(
      (value) => typeof Object(value).run === "function",
      "give an object with a run function.",
    )
    .default(justBash),
  timeout: duration.prefault("5s"),
});

/** Lets an agent run shell commands on its run's files. */
export function shell(given: ShellOptions = {}): Capability<unknown> {
  const { sandbox, timeout } = checkOptions("shell", shellOptions, given);
  const bash = tool<{ command: string }, unknown>({
    name: "bash",
    description: [
      `Run a bash script in the folder of your files, for up to ${timeout / 1000}s. There is no network.`,
      "Only files in that folder are kept: variables, empty folders and /tmp are not.",
      given.sandbox ? "" : "It has the usual text tools, with awk, sed and jq, but no Python or Node.",
    ]
      .join(" ")
      .trim(),
    effect: "local",
    private: false,
    timeout: `${(timeout + SAVE_WITHIN_MS) / 1000}s`,
    input: z.object({ command: z.string().min(1).max(100_000) }),
    async run({ command }, { files, signal, asKept }) {
      return describeResult(
        await sandbox.run(command, { files, signal, timeoutMs: timeout }),
        MAX_OUTPUT_CHARS,
        asKept,
      );
    },
  });
  return capability<unknown>({ name: "shell", tools: [bash] });
}

/** A check for an agent's `done`: the command exits with 0 on the run's files. What it changes is not kept. */
export function commandCheck(
  name: string,
  command: string,
  given: ShellOptions = {},
): CodeCheck<unknown, unknown> {
  const { sandbox, timeout } = checkOptions("commandCheck", shellOptions, given);
  return {
    name,
    private: false,
    timeout: `${(timeout + SAVE_WITHIN_MS) / 1000}s`,
    async run(_output, { files, signal, asKept }) {
      const result = await sandbox.run(command, { files, signal, timeoutMs: timeout });
      return result.exitCode === 0 || describeResult(result, MAX_CHECK_CHARS, asKept);
    },
  };
}

function describeResult(
  { stdout, stderr, exitCode }: CommandResult,
  maxChars: number,
  redact: Redact,
): string {
  const parts = [
    bothEnds(stdout, maxChars, redact),
    stderr && `[stderr]\n${bothEnds(stderr, maxChars, redact)}`,
    exitCode !== 0 && `[exit code ${exitCode}]`,
  ];
  return parts.filter(Boolean).join("\n") || "[no output]";
}

function bothEnds(printed: string, maxChars: number, redact: Redact): string {
  const output = printed.replace(/\n$/, "");
  if (output.length <= maxChars) return output;
  const start = output.slice(0, cutBefore(output, maxChars / 2, redact));
  const end = output.slice(cutAfter(output, output.length - maxChars / 2, redact));
  const leftOut = output.length - start.length - end.length;
  return `${start}\n[${leftOut} characters are left out. Send the output to a file to keep it all.]\n${end}`.toWellFormed();
}
