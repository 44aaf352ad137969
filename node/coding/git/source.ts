import { appendFile, copyFile, mkdir } from "node:fs/promises";
import { join } from "node:path";
import { ToolError } from "../../../src/calls/tool-error.ts";
import { type Git, gitIn, lineOf } from "./git.ts";

/** The user's repository. */
export interface Source {
  path: string;
  base: string;
  /** Of the run's files that hold the work on it. */
  name: string;
  /** Tells it from another that was given the same name. */
  label: string;
}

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
      "--show-prefix",
    ]),
  );
  const [own = "", gitDir = "", objectFormat = "", prefix] = found.split("\n");
  // Git looks upwards, and would take whichever repository happens to lie around the folder.
  if (prefix) throw new ToolError(`${path} is not the top of a git repository.`);
  return { git: gitIn(gitDir, { GIT_DIR: own }, signal), gitDir, objectFormat };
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
