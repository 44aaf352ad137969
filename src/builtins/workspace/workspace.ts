import pLimit from "p-limit";
import { z } from "zod";
import { type Capability, capability } from "../../capabilities/capability.ts";
import { checkOptions, fn, options } from "../../definitions/check.ts";
import { SetupError } from "../../definitions/setup-error.ts";
import type { AnyContext, MaybePromise } from "../../definitions/tool.ts";
import { cleanPath } from "../../files/files.ts";
import { describeError } from "../../util/text.ts";
import { fileTools } from "./tools.ts";

type StartingFiles = Record<string, string | Uint8Array>;

export interface WorkspaceOptions<Context> {
  /** What each run starts with, by path. */
  files?: StartingFiles | ((context: Context) => MaybePromise<StartingFiles>);
  /** Whether those files must not get out. True by default. */
  private?: boolean;
  /** Whether they can hold text from outsiders. */
  untrusted?: boolean;
}

const WRITES_AT_ONCE = 4;

const startingFiles = z.record(z.string(), z.union([z.string(), z.instanceof(Uint8Array)]));

const workspaceOptions = options({
  files: z
    .union(
      [startingFiles, fn<(context: unknown) => MaybePromise<StartingFiles>>()],
      "give text or bytes for each path, or a function that returns them.",
    )
    .optional(),
  private: z.boolean().default(true),
  untrusted: z.boolean().default(false),
});

/** Lets an agent list, read, search, write, edit and delete its run's files. */
export function workspace<Context = AnyContext>(given: WorkspaceOptions<Context> = {}): Capability<Context> {
  const { files, ...marks } = checkOptions("workspace", workspaceOptions, given);
  try {
    for (const path of typeof files === "object" ? Object.keys(files) : []) cleanPath(path);
  } catch (error) {
    throw new SetupError(`workspace: files: ${describeError(error)}`);
  }
  return capability<Context>({
    name: "workspace",
    instructions:
      "You have a workspace of files. Those that you leave there are handed over with your answer.",
    tools: fileTools(),
    beforeRun:
      files &&
      (async (run) => {
        // A child has its parent's files, as they are by now.
        if (run.depth > 0) return;
        const all = typeof files === "function" ? startingFiles.parse(await files(run.context)) : files;
        const missing = Object.entries(all).filter(([path]) => !run.files.stat(path));
        await pLimit(WRITES_AT_ONCE).map(missing, ([path, data]) => run.files.write(path, data));
        if (missing.length > 0) run.mark(marks);
      }),
  });
}
