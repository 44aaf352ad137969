import { resolve } from "node:path";
import { z } from "zod";
import type { Capability } from "../../../src/capabilities/capability.ts";
import { checkOptions, name, options } from "../../../src/definitions/check.ts";
import type { AnyContext, Tool } from "../../../src/definitions/tool.ts";
import type { Argv } from "../scratch.ts";
import { type CommandOptions, type CommandResult, runCommand } from "./command.ts";
import { type CommitInput, type CommitOptions, type Committed, commitTool } from "./commit.ts";
import type { Source } from "./source.ts";
import { diffOf, withStage } from "./stage.ts";
import { repoTools } from "./tools.ts";
import type { Work } from "./work.ts";

export interface GitRepoOptions {
  /** A repository on this machine. It may be bare. */
  path: string | undefined;
  /** The branch, tag or commit that a run starts from. "HEAD" by default. */
  base?: string;
  /** The work is kept in the run's files <name>.patch and <name>.base. "changes" by default. */
  name?: string;
}

export interface GitRepo {
  kind: "gitRepo";
  source: Source;
  /** Runs a program, with no shell, in a fresh worktree. What it changes there is not kept. */
  run(work: Work, argv: Argv, options?: CommandOptions): Promise<CommandResult>;
  /** The run's changes, for reading. Empty if there are none. */
  diff(work: Work): Promise<string>;
  /** A tool that commits the run's changes to a new branch. */
  commit<Context = AnyContext>(options?: CommitOptions<Context>): Tool<Context, CommitInput, Committed>;
  /** Lets an ordinary agent list, read, search and edit the same tree. */
  tools<Context = AnyContext>(options?: { readOnly?: boolean }): Capability<Context>;
}

const repoOptions = options({
  path: z.string("give the folder of a git repository.").min(1),
  base: z.string().min(1).default("HEAD"),
  name: name.default("changes"),
});
const toolsOptions = options({ readOnly: z.boolean().optional() });

/** A repository that runs work on. A run's work is a patch among its files, and so lasts as they do. */
export function gitRepo(given: GitRepoOptions): GitRepo {
  const { path, base, name } = checkOptions("gitRepo", repoOptions, given);
  const source = { path: resolve(path), base, name, label: JSON.stringify({ path, base }) };
  return {
    kind: "gitRepo",
    source,
    run: (work, argv, options) => runCommand(source, work, argv, options),
    diff: (work) => withStage(source, work, async (stage) => (await diffOf(stage, "--patch")).toString()),
    commit: (options) => commitTool(source, options),
    tools: (options = {}) => repoTools(source, checkOptions("repo.tools", toolsOptions, options)),
  };
}
