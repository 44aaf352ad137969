import { resolve } from "node:path";
import { z } from "zod";
import type { Secret } from "../../../src/boundaries/secrets.ts";
import { harnessOptions } from "../../../src/capabilities/combine.ts";
import { checkOptions, fn, madeBy, options } from "../../../src/definitions/check.ts";
import { type Agent, assemble, type JobOptions, jobOptions } from "../../../src/definitions/job.ts";
import type { AnyContext, MaybePromise, ToolOptions } from "../../../src/definitions/tool.ts";
import { type Duration, duration, SECOND } from "../../../src/util/duration.ts";
import { envOption } from "../git/command.ts";
import type { GitRepo } from "../git/repo.ts";
import { drive } from "./drive.ts";
import { type PermissionRequest, permissionTool } from "./permission.ts";

export interface AcpAgentOptions<Context, ContextInput> extends JobOptions<Context, ContextInput> {
  /** A program that speaks the Agent Client Protocol on stdin and stdout. No shell is involved. */
  command: string;
  args?: readonly string[];
  repo: GitRepo;
  /** Its whole environment, with `secrets`, beside PATH and an empty HOME and TMPDIR. */
  env?: Record<string, string | undefined>;
  /** Variables whose values are kept out of the trace, the patch and errors. */
  secrets?: Record<string, Secret<NoInfer<Context>>>;
  /** Goes before the task. */
  instructions?: string | ((context: NoInfer<Context>) => MaybePromise<string>);
  /** Who decides its requests for permission. The operator by default. */
  approval?: ToolOptions<PermissionRequest, NoInfer<Context>>["approval"];
  /** How long its process waits for a decision before the run parks. 30 seconds by default. */
  keepAlive?: Duration;
  /** The ids of one of the agent's own session modes, and of one of its ways to log in. */
  sessionMode?: string;
  authMethod?: string;
  /** Fails a run where it would have waited for a person. */
  unattended?: boolean;
}

const program = {
  command: z
    .string("name the agent's program.")
    .min(1)
    // From the worktree, a relative path would name a file that the repository, or the agent itself, has put there.
    .transform((command) => (command.includes("/") ? resolve(command) : command)),
  args: z.array(z.string()).default([]),
  repo: madeBy<GitRepo>("gitRepo"),
  env: envOption,
  keepAlive: duration.default(30 * SECOND),
  sessionMode: z.string().optional(),
  authMethod: z.string().optional(),
};
export type Program = z.infer<z.ZodObject<typeof program>>;

const acpOptions = options({
  ...jobOptions,
  ...program,
  instructions: z.union([z.string(), fn<(context: unknown) => MaybePromise<string>>()]).default(""),
  approval: z.custom<ToolOptions<PermissionRequest, unknown>["approval"]>().default(true),
  secrets: harnessOptions.secrets,
  unattended: harnessOptions.unattended,
}).refine(({ budget: { perStep } }) => perStep.usd === undefined && perStep.time === undefined, {
  path: ["budget", "perStep"],
  error: "Belay does not see this agent's model calls, and so can't bound them.",
});

/** Defines an agent whose work is done by a coding agent that speaks ACP, in a worktree of its own. */
export function acpAgent<Context = AnyContext, ContextInput = AnyContext>(
  given: AcpAgentOptions<Context, ContextInput>,
): Agent<string> {
  const { command, args, repo, env, keepAlive, sessionMode, authMethod, approval, ...job } = checkOptions(
    "acpAgent",
    acpOptions,
    given,
  );
  return assemble("acpAgent", {
    ...job,
    tools: [permissionTool(approval)],
    use: [],
    mode: "ask",
    leakApproval: true,
    done: [],
    repairs: 0,
    drive: (turn) => drive(turn, { command, args, repo, env, keepAlive, sessionMode, authMethod }),
  });
}
