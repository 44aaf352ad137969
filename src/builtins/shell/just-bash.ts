import { Bash } from "just-bash/browser";
import { ToolError } from "../../calls/tool-error.ts";
import { MB } from "../../util/text.ts";
import type { Sandbox } from "./sandbox.ts";
import { HOME, WorkspaceFs } from "./workspace-fs.ts";

/** Pipes count too, so this is what lets a command work on a file of 10 MB. */
const MAX_TEXT_BYTES = 16 * MB;

/** A bash interpreter in this process, with no network and none of the host's files or variables. */
export function justBash(): Sandbox {
  return {
    async run(command, { files, timeoutMs, signal }) {
      const fs = new WorkspaceFs(files);
      const deadline = Date.now() + timeoutMs;
      const bash = new Bash({
        fs,
        cwd: HOME,
        env: { HOME },
        executionLimitProfile: "hardened",
        // A busy loop lets no timer fire, so the interpreter must watch the clock itself.
        executionLimits: {
          maxExecutionTimeMs: timeoutMs,
          maxStringLength: MAX_TEXT_BYTES,
          maxOutputSize: MAX_TEXT_BYTES,
        },
      });
      const { stdout, stderr, exitCode } = await bash.exec(command, { signal, rawScript: true });
      signal.throwIfAborted();
      if (Date.now() >= deadline)
        throw new ToolError(`The command was stopped after ${timeoutMs / 1000}s, and changed no file.`);
      await fs.save();
      return { stdout, stderr, exitCode };
    },
  };
}
