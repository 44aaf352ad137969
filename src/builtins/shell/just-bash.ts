import { Bash } from "just-bash/browser";
import { MB, wholeError } from "../../util/text.ts";
import { guardedCommands } from "./guards.ts";
import type { CommandResult, Sandbox } from "./sandbox.ts";
import { watchdog } from "./watchdog.ts";
import { HOME, WorkspaceFs } from "./workspace-fs.ts";

const MAX_TEXT_BYTES = 16 * MB;
const MAX_LINES = 500_000;
/** The interpreter's own deadline ends a `sleep`. By then, the watchdog's must have passed. */
const DEADLINE_MARGIN_MS = 50;

/** With the hardened profile's own, `cut` or `grep` would refuse a long CSV file. */
const LIMITS = {
  maxStringLength: MAX_TEXT_BYTES,
  maxOutputSize: MAX_TEXT_BYTES,
  maxArrayElements: MAX_LINES,
  maxLoopIterations: MAX_LINES,
  maxAwkIterations: MAX_LINES,
  maxJqIterations: MAX_LINES,
  maxWorkUnits: 4 * MAX_LINES,
};

/** A bash interpreter in this process, with no network and none of the host's files or variables. */
export function justBash(): Sandbox {
  return {
    async run(command, { files, timeoutMs, signal }) {
      const fs = new WorkspaceFs(files);
      const checkLimits = watchdog(timeoutMs);
      const bash = new Bash({
        fs,
        cwd: HOME,
        env: { HOME },
        customCommands: guardedCommands(),
        executionLimitProfile: "hardened",
        executionLimits: { ...LIMITS, maxExecutionTimeMs: timeoutMs + DEADLINE_MARGIN_MS },
        // A busy loop lets no timer fire, and awk never looks at the deadline. This is called at its every step.
        coverage: { hit: checkLimits },
      });
      const { stdout, stderr, exitCode } = await bash
        .exec(command, { signal, rawScript: true })
        .catch(asResult);
      signal.throwIfAborted();
      checkLimits();
      await fs.save();
      return { stdout, stderr, exitCode };
    },
  };
}

/** The interpreter throws some errors of the script's own making, such as a redirection to a full disk. */
function asResult(error: unknown): CommandResult {
  return { stdout: "", stderr: `bash: ${wholeError(error)}`, exitCode: 1 };
}
