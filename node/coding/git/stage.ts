import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { ToolError } from "../../../src/calls/tool-error.ts";
import type { Files } from "../../../src/files/files.ts";
import { digestBytes } from "../../../src/util/hash.ts";
import { openScratch, type Scratch } from "../scratch.ts";
import { type Git, gitIn, lineOf } from "./git.ts";
import { borrowFrom, type Origin, openOrigin, pinBase, type Source, type Work } from "./source.ts";

/** The base with the run's patch applied, in a git index of Belay's own. Nothing is checked out yet. */
export interface Stage {
  source: Source;
  origin: Origin;
  base: string;
  git: Git;
  scratch: Scratch;
  /** Where a checkout goes. */
  tree: string;
}

export async function withStage<T>(
  source: Source,
  work: Work,
  use: (stage: Stage) => Promise<T>,
): Promise<T> {
  const { files, signal } = work;
  const base = await pinBase(source, work);
  const origin = await openOrigin(source, signal);
  const scratch = await openScratch();
  try {
    const [gitDir, tree] = [join(scratch.path, "git"), join(scratch.path, "tree")];
    await mkdir(tree);
    const git = gitIn(tree, { GIT_DIR: gitDir, GIT_WORK_TREE: tree }, signal);
    await borrowFrom(origin, git, gitDir);
    await git(["read-tree", base]);
    if (files.stat(source.files.patch)?.bytes) {
      await git(["apply", "--cached", "--whitespace=nowarn"], {
        input: await files.read(source.files.patch),
      });
    }
    return await use({ source, origin, base, git, scratch, tree });
  } finally {
    await scratch.remove();
  }
}

export const diffOf = ({ git, base }: Stage, ...how: string[]): Promise<Buffer> =>
  git(["diff-index", "--cached", "--find-renames", ...how, base]);

export async function savePatch(stage: Stage, files: Files): Promise<void> {
  const patch = new Uint8Array(await diffOf(stage, "--patch", "--binary", "--full-index"));
  const { sha256 } = await files.write(stage.source.files.patch, patch);
  // Files are stored redacted, and such a patch would no longer apply.
  if (sha256 !== (await digestBytes(patch))) {
    throw new ToolError("The change can't be kept: a secret is in a file's name, or in the base beside it.");
  }
}

export async function putFile(
  { git }: Stage,
  path: string,
  mode: string,
  data: string | Uint8Array,
): Promise<void> {
  const blob = await lineOf(git(["hash-object", "-w", "--no-filters", "--stdin"], { input: data }));
  await git(["update-index", "--add", "--cacheinfo", mode, blob, path]);
}
