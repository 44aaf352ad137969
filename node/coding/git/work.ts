import { ToolError } from "../../../src/calls/tool-error.ts";
import type { RunInfo } from "../../../src/capabilities/run-info.ts";
import { digestBytes } from "../../../src/util/hash.ts";
import { lineOf } from "./git.ts";
import { openOrigin, type Source } from "./source.ts";

/** What a tool, a hook or a workflow's `step.run` is given. */
export type Work = Pick<RunInfo, "files" | "itemFolder"> &
  Partial<Pick<RunInfo, "asKept">> & { signal?: AbortSignal };

/** The two run files that hold work on a repository. There is no patch until something is changed. */
export interface WorkFiles {
  base: string;
  patch: string;
}

const filesIn = ({ name }: Source, folder: string): WorkFiles => ({
  base: `${folder}${name}.base`,
  patch: `${folder}${name}.patch`,
});

/** An item of a workflow sees the work around it, until it has some of its own. */
export function filesOf(source: Source, { files, itemFolder }: Work): WorkFiles {
  const parts = itemFolder.split("/").map((part) => `${part}/`);
  const outwards = parts.map((_, up) => filesIn(source, parts.slice(0, -1 - up).join("")));
  return (
    outwards.find(({ patch }) => files.stat(patch)) ??
    outwards.find(({ base }) => files.stat(base)) ??
    filesIn(source, itemFolder)
  );
}

/** The patches of the items within this work, which are no part of it. */
export function patchesWithin({ name }: Source, { files, itemFolder }: Work): string[] {
  return files
    .list()
    .map(({ path }) => path)
    .filter((path) => path.startsWith(`${itemFolder}items/`) && path.endsWith(`/${name}.patch`));
}

/** The commit that the work builds on. The first use fixes it, however the branch moves later. */
export async function pinBase(source: Source, work: Work): Promise<string> {
  const { files, signal } = work;
  const path = filesOf(source, work).base;
  if (files.stat(path)) {
    const [pinned = "", label] = (await files.text(path)).split("\n");
    if (!/^[0-9a-f]{40,64}$/.test(pinned)) throw new ToolError(`${path} does not hold a commit's id.`);
    if (!label || label === source.label) return pinned;
    throw new ToolError(`${path} is for ${label}, not ${source.label}. Give each gitRepo a name of its own.`);
  }
  const { git } = await openOrigin(source, signal);
  const base = await lineOf(
    git(["rev-parse", "--verify", "--quiet", "--end-of-options", `${source.base}^{commit}`], { orCode: 1 }),
  );
  if (!base) throw new ToolError(`The repository ${source.path} has no commit "${source.base}".`);
  await files.write(path, `${base}\n${source.label}\n`, { exclusive: true });
  return base;
}

/** Writes nothing if nothing has changed, so that a run that only looks can't undo another's work. */
export async function keepPatch(source: Source, work: Work, patch: Uint8Array<ArrayBuffer>): Promise<void> {
  const { files, itemFolder } = work;
  const [seen, own] = [filesOf(source, work), filesIn(source, itemFolder)];
  const [before, sha256] = [files.stat(seen.patch), await digestBytes(patch)];
  if (before ? before.sha256 === sha256 : patch.length === 0) return;
  await files.write(own.base, await files.read(seen.base), { exclusive: true });
  // Files are stored redacted, and such a patch would no longer apply.
  if ((await files.write(own.patch, patch, { exclusive: true })).sha256 !== sha256)
    throw new ToolError("The change can't be kept: a secret is in a file's name, or in the base beside it.");
}
