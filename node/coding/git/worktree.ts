import { isUtf8 } from "node:buffer";
import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { mkdir, readdir } from "node:fs/promises";
import { join } from "node:path";
import type { RunInfo } from "../../../src/capabilities/run-info.ts";
import type { Redact } from "../../../src/util/cut.ts";
import type { Argv } from "../scratch.ts";
import { fieldsOf, gitIn, lineOf } from "./git.ts";
import { borrowFrom, type Source } from "./source.ts";
import { diffOf, putFile, type Stage, savePatch, withStage } from "./stage.ts";
import type { Work } from "./work.ts";

/** A checkout of the run's work. It is removed after use, and only a snapshot keeps anything of it. */
export interface Worktree {
  path: string;
  spawn(argv: Argv, env: Record<string, string>): ChildProcessWithoutNullStreams;
  endProcesses(): Promise<void>;
  /** Makes the run's patch from all that is in the tree, but for what .gitignore names. */
  snapshot(run: Work & Pick<RunInfo, "flag">, redact: Redact): Promise<void>;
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
      async snapshot(run, redact) {
        await enterInnerRepositories(stage);
        await git(["add", "--all"]);
        for (const path of await redactStaged(stage, redact, clean))
          run.flag(`A secret in ${path} was replaced with [secret].`);
        for (const path of await submodulesInUse(stage))
          run.flag(`The agent put files in the submodule ${path}. No change to those is kept.`);
        await savePatch(stage, run);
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

/**
 * Of a repository that was made or cloned in the tree, git would keep only a commit's id. It takes one for a
 * plain folder once the index has an entry there, and `add` then drops that entry, since no file matches it.
 */
async function enterInnerRepositories(stage: Stage): Promise<void> {
  const others = await fieldsOf(stage.git(["ls-files", "--others", "--exclude-standard", "-z"]));
  const inner = others.filter((path) => path.endsWith("/") && !path.includes("\uFFFD"));
  if (inner.length === 0) return;
  const declared = await lineOf(
    stage.git(["config", "--file=.gitmodules", "--get-regexp", "\\.path$"], { orCode: 1 }),
  );
  const plain = inner.filter((path) => !`${declared}\n`.includes(`.path ${path.slice(0, -1)}\n`));
  for (const path of plain) await putFile(stage, `${path}.belay-placeholder`, "100644", "");
  if (plain.length > 0) await enterInnerRepositories(stage);
}

async function submodulesInUse({ git, tree }: Stage): Promise<string[]> {
  const entries = await fieldsOf(git(["ls-files", "--stage", "-z"]));
  const inUse: string[] = [];
  for (const entry of entries.filter((each) => each.startsWith(SUBMODULE))) {
    const path = entry.slice(entry.indexOf("\t") + 1);
    if ((await readdir(join(tree, path)).catch(() => [])).length > 0) inUse.push(path);
  }
  return inUse;
}

/** File by file, since a patch encodes a binary file, and splits a secret of several lines. Resolves to those changed. */
async function redactStaged(stage: Stage, redact: Redact, clean: Set<string>): Promise<string[]> {
  const changed: string[] = [];
  const fields = await fieldsOf(diffOf(stage, "--raw", "-z", "--no-renames", "--diff-filter=d"));
  for (let at = 0; at < fields.length; at += 2) {
    const [, mode = "", , blob = ""] = fields[at]?.split(" ") ?? [];
    if (mode === SUBMODULE || clean.has(blob)) continue;
    const bytes = await stage.git(["cat-file", "blob", blob]);
    const encoding = isUtf8(bytes) ? "utf8" : "latin1";
    const text = bytes.toString(encoding);
    const safe = redact(text);
    const path = fields[at + 1] ?? "";
    if (safe === text) clean.add(blob);
    else {
      await putFile(stage, path, mode, Buffer.from(safe, encoding));
      changed.push(path);
    }
  }
  return changed;
}
