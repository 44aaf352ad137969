import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { openScratch, type Scratch } from "../scratch.ts";
import { type Git, gitIn, lineOf } from "./git.ts";
import { borrowFrom, type Origin, openOrigin, type Source } from "./source.ts";
import { filesOf, keepPatch, pinBase, type Work } from "./work.ts";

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
    const { patch } = filesOf(source, work);
    if (files.stat(patch)?.bytes)
      await git(["apply", "--cached", "--whitespace=nowarn"], { input: await files.read(patch) });
    return await use({ source, origin, base, git, scratch, tree });
  } finally {
    await scratch.remove();
  }
}

export const diffOf = ({ git, base }: Stage, ...how: string[]): Promise<Buffer> =>
  git(["diff-index", "--cached", "--find-renames", ...how, base]);

export async function savePatch(stage: Stage, work: Work): Promise<void> {
  const patch = await diffOf(stage, "--patch", "--binary", "--full-index");
  await keepPatch(stage.source, work, new Uint8Array(patch));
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
