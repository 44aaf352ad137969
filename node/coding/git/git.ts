import { execFile } from "node:child_process";
import { ToolError } from "../../../src/calls/tool-error.ts";
import { MINUTE } from "../../../src/util/duration.ts";
import { MB, shorten } from "../../../src/util/text.ts";

export interface GitOptions {
  input?: string | Uint8Array;
  env?: Record<string, string | undefined>;
  /** An exit code that only means "none". */
  orCode?: number;
}

export type Git = (args: readonly string[], options?: GitOptions) => Promise<Buffer>;

const TIMEOUT_MS = 5 * MINUTE;
const MAX_OUTPUT_BYTES = 64 * MB;

const SETTINGS = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "core.quotePath=false",
  "core.protectHFS=true",
].flatMap((setting) => ["-c", setting]);

/** Git with no hooks, none of Belay's environment, and neither the user's nor the system's settings. */
export function gitIn(cwd: string, fixedEnv: GitOptions["env"] = {}, signal?: AbortSignal): Git {
  return (args, { input, env, orCode } = {}) =>
    new Promise((resolve, reject) => {
      const options = {
        cwd,
        env: { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1", LC_ALL: "C", ...fixedEnv, ...env },
        encoding: "buffer",
        maxBuffer: MAX_OUTPUT_BYTES,
        timeout: TIMEOUT_MS,
        signal,
      } as const;
      const child = execFile(
        "git",
        [...SETTINGS, "--literal-pathspecs", ...args],
        options,
        (error, out, err) => {
          if (!error || error.code === orCode) return resolve(out);
          const message = `git ${args[0]}: ${shorten(err.toString().trim() || error.message, 1000)}`;
          // One that was killed may have done its work.
          reject(
            error.killed || error.signal || signal?.aborted ? new Error(message) : new ToolError(message),
          );
        },
      );
      child.stdin?.on("error", () => {}).end(input);
    });
}

export const lineOf = async (output: Promise<Buffer>): Promise<string> => (await output).toString().trim();

/** For the output of `-z`. */
export const fieldsOf = async (output: Promise<Buffer>): Promise<string[]> =>
  (await output).toString().split("\0").slice(0, -1);
