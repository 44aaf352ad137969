import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { wranglerEnv } from "./deployment.ts";
import { launch, runToEnd, scratchFolder } from "./process.ts";

/** Bundles a project's Worker as a deploy would, with the project's own wrangler. */
export async function bundleWorker(project, args = []) {
  const out = scratchFolder();
  try {
    const { code, output } = await runToEnd(
      launch(
        join(project, "node_modules/.bin/wrangler"),
        ["deploy", ...args, "--dry-run", "--outdir", out.path, "--metafile"],
        { cwd: project, env: wranglerEnv(out.path) },
      ),
    );
    if (code !== 0) throw new Error(output);
    const { inputs } = JSON.parse(readFileSync(join(out.path, "bundle-meta.json"), "utf8"));
    const script = readFileSync(join(out.path, "worker.js"), "utf8");
    return { files: Object.keys(inputs), script, gzippedBytes: gzipSync(script).length };
  } finally {
    out.remove();
  }
}

/** Belay's node/ folder, in a clone or installed, and the packages that only it uses. */
export const NODE_ONLY =
  /^node\/|belay-agents\/dist\/node\/|node_modules\/(@redis|@hono\/node-server|jiti|chokidar|commander)\//;
