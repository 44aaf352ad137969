import { isUtf8 } from "node:buffer";
import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { Redact } from "../../../src/boundaries/redact.ts";
import type { Files } from "../../../src/files/files.ts";
import type { Argv } from "../scratch.ts";
import { fieldsOf, gitIn } from "./git.ts";
import { borrowFrom, type Source, type Work } from "./source.ts";
import { diffOf, putFile, type Stage, savePatch, withStage } from "./stage.ts";

/** A checkout of the run's work. It is removed after use, and only a snapshot keeps anything of it. */
export interface Worktree {
  path: string;
  spawn(argv: Argv, env: Record<string, string>): ChildProcessWithoutNullStreams;
  endProcesses(): Promise<void>;
  /** Makes the run's patch from all that is in the tree, but for what .gitignore names. */
  snapshot(files: Files, redact: Redact): Promise<void>;
}

const SUBMODULE = "160000";

export function withWorktree<T>(source: Source, work: Work, use: (tree: Worktree) => Promise<T>): Promise<T> {
  return withStage(source, work, async (stage) => {
    const { scratch, tree, git } = stage;
    await git(["checkout-index", "--all", "--index"]);
    await giveOwnGitDir(stage, work.signal);
    const folders = { HOME: join(scratch.path, "home"), TMPDIR: join(scratch.path, "tmp") };
    await Promise.all(Object.values(folders).map((folder) => mkdir(folder)));
    const clean = new Set<string>();
    return use({
      path: tree,
      spawn: (argv, env) =>
        scratch.spawn(argv, { cwd: tree, env: { PATH: process.env.PATH ?? "", ...folders, ...env } }),
      endProcesses: scratch.endProcesses,
      async snapshot(files, redact) {
        await git(["add", "--all"]);
        await redactStaged(stage, redact, clean);
        await savePatch(stage, files);
      },
    });
  });
}

/** For the agent's own git commands. Belay never reads it again, so nothing that is planted there runs. */
async function giveOwnGitDir({ origin, base, tree, git }: Stage, signal?: AbortSignal): Promise<void> {
  const own = gitIn(tree, {}, signal);
  await borrowFrom(origin, own, join(tree, ".git"));
  await own(["update-ref", "--no-deref", "HEAD", base]);
  await own(["read-tree", base]);
  // So that `git diff` there shows the files that earlier work has added.
  const added = await git(["diff-index", "--cached", "--name-only", "--diff-filter=A", "-z", base]);
  if (added.length === 0) return;
  await own(["add", "--force", "--intent-to-add", "--pathspec-from-file=-", "--pathspec-file-nul"], {
    input: added,
  });
}

/** File by file, since a patch encodes a binary file, and splits a secret of several lines. */
async function redactStaged(stage: Stage, redact: Redact, clean: Set<string>): Promise<void> {
  const fields = await fieldsOf(diffOf(stage, "--raw", "-z", "--no-renames", "--diff-filter=d"));
  for (let at = 0; at < fields.length; at += 2) {
    const [, mode = "", , blob = ""] = fields[at]?.split(" ") ?? [];
    if (mode === SUBMODULE || clean.has(blob)) continue;
    const bytes = await stage.git(["cat-file", "blob", blob]);
    const encoding = isUtf8(bytes) ? "utf8" : "latin1";
    const text = bytes.toString(encoding);
    const safe = redact(text);
    if (safe === text) clean.add(blob);
    else await putFile(stage, fields[at + 1] ?? "", mode, Buffer.from(safe, encoding));
  }
}
