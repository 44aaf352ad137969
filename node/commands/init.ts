import { lstatSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { SetupError } from "../../src/definitions/setup-error.ts";
import { describeError } from "../../src/util/text.ts";
import { projectFiles } from "../init/project.ts";
import { sourceOf } from "../init/source.ts";

export interface InitOptions {
  /** A git URL or a tarball. By default, the running copy of Belay is packed. */
  from?: string;
}

const MAX_NAME_CHARS = 40;

/** Makes a new project in `folder`. If any of its files is there already, it writes nothing. */
export function init(folder: string, { from }: InitOptions): void {
  const root = resolve(folder);
  const source = sourceOf(from);
  try {
    write(root, { ...projectFiles(nameFor(root), source.dependency), ...source.files });
  } catch (error) {
    if (error instanceof SetupError) throw error;
    throw new SetupError(`Can't make a project in ${root}: ${describeError(error)}`);
  }

  const path = relative(".", root);
  const steps = [
    ...(path ? [`cd ${/^[\w./-]+$/.test(path) ? path : JSON.stringify(path)}`] : []),
    "npm install",
    "npm run dev     # needs no key: without one, the model is scripted",
    "npm run send    # in a second terminal; then open the link that the first one shows",
  ];
  console.log(`Made a project in ${root}. Next:\n\n${steps.map((step) => `  ${step}\n`).join("")}`);
  console.log("The app is belay.config.ts. Go on with node_modules/belay-agents/docs/getting-started.md.");
  if (from?.startsWith("git+file:")) {
    console.log("A git+file: URL works on this machine only, and not in Docker. Leave out --from to deploy.");
  }
}

/** One name that npm, Cloudflare, Compose and `defineApp` all take. */
function nameFor(root: string): string {
  const dashed = basename(root)
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-");
  return (
    dashed
      .replace(/^[^a-z]+/, "")
      .slice(0, MAX_NAME_CHARS)
      .replace(/-$/, "") || "belay-app"
  );
}

function write(root: string, files: Record<string, string | Uint8Array>): void {
  const taken = Object.keys(files).filter((path) => lstatSync(join(root, path), { throwIfNoEntry: false }));
  if (taken.length > 0) {
    throw new SetupError(
      `${root} already has ${taken.join(", ")}, so nothing was written. Name a new folder: belay init my-agents`,
    );
  }
  for (const path of Object.keys(files)) mkdirSync(dirname(join(root, path)), { recursive: true });
  for (const [path, content] of Object.entries(files)) {
    writeFileSync(join(root, path), content, { flag: "wx", mode: path === ".env" ? 0o600 : 0o666 });
  }
}
