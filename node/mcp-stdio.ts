import { DEFAULT_INHERITED_ENV_VARS, StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { z } from "zod";
import { type Fields, fieldOptions, fillIn } from "../src/builtins/http/credentials.ts";
import { type Connect, MAX_REPLY_BYTES } from "../src/builtins/mcp/connection.ts";
import { checkOptions, options } from "../src/definitions/check.ts";

export interface StdioOptions {
  /** A path, or a name to find in the `PATH` of `env`. */
  command: string;
  args?: readonly string[];
  /** All of the program's environment: it inherits nothing. */
  env?: Fields;
  cwd?: string;
}

const stdioOptions = options({
  command: z.string("name the program to run.").min(1),
  args: z.array(z.string()).default([]),
  env: fieldOptions.default({}),
  cwd: z.string().optional(),
});

/** The SDK would pass these on, and `spawn` leaves out a variable that is undefined. */
const NOT_INHERITED: object = Object.fromEntries(DEFAULT_INHERITED_ENV_VARS.map((name) => [name, undefined]));

/** For `mcp`'s `connect`: a server that is a program on this machine, started for each call. */
export function stdio(given: StdioOptions): Connect {
  const { env, ...program } = checkOptions("stdio", stdioOptions, given);
  return async (run) =>
    new StdioClientTransport({
      ...program,
      env: { ...NOT_INHERITED, ...(await fillIn(env, run)) },
      // What it prints could put a secret in the log.
      stderr: "ignore",
      maxBufferSize: MAX_REPLY_BYTES,
    });
}
