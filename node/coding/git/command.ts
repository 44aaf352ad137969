import { once } from "node:events";
import { z } from "zod";
import { ToolError } from "../../../src/calls/tool-error.ts";
import { checkOptions, options } from "../../../src/definitions/check.ts";
import { cutAfter, cutBefore, MATCH_CHARS, type Redact } from "../../../src/util/cut.ts";
import { type Duration, duration, MINUTE, SECOND } from "../../../src/util/duration.ts";
import { describeError } from "../../../src/util/text.ts";
import { withSignal, withTimeout } from "../../../src/util/time.ts";
import type { Argv } from "../scratch.ts";
import type { Source } from "./source.ts";
import type { Work } from "./work.ts";
import { withWorktree } from "./worktree.ts";

export interface CommandOptions {
  /** Its whole environment, beside PATH and an empty HOME and TMPDIR. */
  env?: Record<string, string>;
  /** 10 minutes by default. */
  timeout?: Duration;
}

export interface CommandResult {
  /** Whether it exited with 0 in time. */
  ok: boolean;
  /** Null if it was killed. */
  exitCode: number | null;
  timedOut: boolean;
  /** The start and the end of stdout and stderr together. */
  output: string;
}

const KEPT_CHARS = 10_000;
const HELD_CHARS = KEPT_CHARS + MATCH_CHARS;

export const envOption = z
  .record(
    z.string().regex(/^\w+$/),
    z.string("it is missing. Set the environment variable that you pass here."),
  )
  .default({});

const commandOptions = options({ env: envOption, timeout: duration.default(10 * MINUTE) });

export function runCommand(
  source: Source,
  work: Work,
  argv: Argv,
  given: CommandOptions = {},
): Promise<CommandResult> {
  const { env, timeout } = checkOptions("repo.run", commandOptions, given);
  return withWorktree(source, work, async (tree) => {
    const child = tree.spawn(argv, env);
    await once(child, "spawn").catch((error: unknown) => {
      throw new ToolError(`"${argv[0]}" could not be started: ${describeError(error)}`);
    });
    const closed = once(child, "close");
    const output = bothEnds(work.asKept);
    for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", output.add);
    child.stdin.end();

    const exited = (signal: AbortSignal): Promise<boolean> =>
      once(child, "exit", { signal }).then(
        () => true,
        () => false,
      );
    const timedOut = !(await withSignal(timeout, exited, work.signal));
    await tree.endProcesses();
    work.signal?.throwIfAborted();
    // A process that got away can hold the pipes open.
    await withTimeout(SECOND, () => closed).catch(() => {
      child.stdout.destroy();
      child.stderr.destroy();
    });
    const exitCode = timedOut ? null : child.exitCode;
    return { ok: exitCode === 0, exitCode, timedOut, output: output.text() };
  });
}

/** More of each end is held than is shown, so that a cut can be kept out of the matches of `redact`. */
function bothEnds(redact?: Redact): { add(text: string): void; text(): string } {
  let [head, tail, total] = ["", "", 0];
  return {
    add(text) {
      const room = HELD_CHARS - head.length;
      head += text.slice(0, room);
      tail = (tail + text.slice(room)).slice(-HELD_CHARS);
      total += text.length;
    },
    text() {
      const held = head + tail;
      if (total <= 2 * KEPT_CHARS) return held.toWellFormed();
      const start = held.slice(0, cutBefore(held, KEPT_CHARS, redact));
      const end = held.slice(cutAfter(held, held.length - KEPT_CHARS, redact));
      return `${start}\n[${total - start.length - end.length} characters are left out.]\n${end}`.toWellFormed();
    },
  };
}
