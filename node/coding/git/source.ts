import { appendFile, copyFile, mkdir } from "node:fs/promises";
import { join } from "node:path";
import { ToolError } from "../../../src/calls/tool-error.ts";
import type { RunInfo } from "../../../src/capabilities/run-info.ts";
import { type Git, gitIn, lineOf } from "./git.ts";

/** The user's repository, and the two run files that hold a run's work on it. */
export interface Source {
  path: string;
  base: string;
  files: { base: string; patch: string };
}

/** What a tool, a hook or a workflow's `step.run` is given. */
export type Work = Pick<RunInfo, "files"> & { signal?: AbortSignal };

export interface Origin {
  git: Git;
  gitDir: string;
  objectFormat: string;
}

export async function openOrigin({ path }: Source, signal?: AbortSignal): Promise<Origin> {
  // The user's own settings say which repositories of other owners are safe to open.
  const { HOME, XDG_CONFIG_HOME } = process.env;
  const find = gitIn("/", { HOME, XDG_CONFIG_HOME, GIT_CONFIG_NOSYSTEM: "0" }, signal);
  const found = await lineOf(
    find([
      "-C",
      path,
      "rev-parse",
      "--path-format=absolute",
      "--absolute-git-dir",
      "--git-common-dir",
      "--show-object-format",
    ]),
  );
  const [own = "", gitDir = "", objectFormat = ""] = found.split("\n");
  return { git: gitIn(gitDir, { GIT_DIR: own }, signal), gitDir, objectFormat };
}

/** The commit that the run's work builds on. The first use fixes it, however the branch moves later. */
export async function pinBase(source: Source, { files, signal }: Work): Promise<string> {
  if (files.stat(source.files.base)) {
    const pinned = (await files.text(source.files.base)).trim();
    if (/^[0-9a-f]{40,64}$/.test(pinned)) return pinned;
    throw new ToolError(`${source.files.base} does not hold a commit's id.`);
  }
  const { git } = await openOrigin(source, signal);
  const base = await lineOf(
    git(["rev-parse", "--verify", "--quiet", "--end-of-options", `${source.base}^{commit}`], { orCode: 1 }),
  );
  if (!base) throw new ToolError(`The repository ${source.path} has no commit "${source.base}".`);
  await files.write(source.files.base, `${base}\n`);
  if (!files.stat(source.files.patch)) await files.write(source.files.patch, "");
  return base;
}

/** Makes a git directory that reads the origin's objects, and shares none of its refs, hooks or settings. */
export async function borrowFrom(origin: Origin, git: Git, gitDir: string): Promise<void> {
  await git(["init", "--quiet", "--template=", `--object-format=${origin.objectFormat}`]);
  await appendFile(join(gitDir, "objects/info/alternates"), `${join(origin.gitDir, "objects")}\n`);
  await mkdir(join(gitDir, "info"));
  // Files keep their bytes, and no .gitattributes can hide a change from the diff.
  await appendFile(join(gitDir, "info/attributes"), "* !diff -text -filter -ident !working-tree-encoding\n");
  await copyFile(join(origin.gitDir, "shallow"), join(gitDir, "shallow")).catch((error: unknown) => {
    if (Object(error).code !== "ENOENT") throw error;
  });
}
