import { execSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { SetupError } from "../../src/definitions/setup-error.ts";
import { describeError } from "../../src/util/text.ts";
import { ownManifest, ownRoot } from "../own-package.ts";

/** Where a new project gets Belay from: its entry in `dependencies`, and any file that this needs. */
export interface Source {
  dependency: string;
  files: Record<string, Uint8Array>;
}

const REMOTE = /^(git(\+\w+)?:\/\/|https?:\/\/|(github|gitlab|bitbucket):|git@)/;
const TARBALL = "vendor/belay-agents.tgz";

/** A tarball goes into the project, so that it installs on another machine and in Docker. */
export function sourceOf(from: string | undefined): Source {
  if (from !== undefined && REMOTE.test(from)) return { dependency: from, files: {} };
  const tarball = from === undefined ? packOwnCopy() : readTarball(from);
  return { dependency: `file:${TARBALL}`, files: { [TARBALL]: tarball } };
}

function readTarball(path: string): Uint8Array {
  if (/\.(tgz|tar\.gz)$/.test(path) && statSync(path, { throwIfNoEntry: false })?.isFile()) {
    return readFileSync(path);
  }
  throw new SetupError(
    `--from takes a git URL, such as git+https://host/belay.git, or a tarball from "npm pack". ${path} is neither.`,
  );
}

function packOwnCopy(): Uint8Array {
  const copy = mkdtempSync(join(tmpdir(), "belay-init-"));
  try {
    for (const path of ownManifest.files) cpSync(join(ownRoot, path), join(copy, path), { recursive: true });
    // npm 10 runs "prepare" despite --ignore-scripts, and an installed copy has nothing to build from.
    writeFileSync(join(copy, "package.json"), JSON.stringify({ ...ownManifest, scripts: {} }, null, 2));
    execSync("npm pack --pack-destination . --no-update-notifier", { cwd: copy, stdio: "pipe" });
    return readFileSync(join(copy, `${ownManifest.name}-${ownManifest.version}.tgz`));
  } catch (error) {
    throw new SetupError(
      `Can't pack this copy of Belay. Name a git URL or a tarball with --from. ${describeError(error)}`,
    );
  } finally {
    rmSync(copy, { recursive: true, force: true });
  }
}
