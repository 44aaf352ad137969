import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { gzipSync } from "node:zlib";
import { launch, runToEnd, scratchFolder } from "./process.ts";

/** What wrangler writes beside the modules that it would upload. */
const NOT_UPLOADED = ["worker.js.map", "bundle-meta.json", "README.md"];

/** Bundles a project's Worker as a deploy would, with the wrangler that is installed in `tools`. */
export async function bundleWorker(project, args = [], tools = project) {
  const scratch = scratchFolder();
  const out = join(scratch.path, "out");
  try {
    const { code, output } = await runToEnd(
      launch(
        join(tools, "node_modules/.bin/wrangler"),
        ["deploy", ...args, "--dry-run", "--outdir", out, "--metafile"],
        { cwd: project, env: wranglerEnv(scratch.path) },
      ),
    );
    if (code !== 0) throw new Error(output);
    const { inputs } = JSON.parse(readFileSync(join(out, "bundle-meta.json"), "utf8"));
    const script = readFileSync(join(out, "worker.js"), "utf8");
    const data = readdirSync(out, { recursive: true, withFileTypes: true })
      .filter((each) => each.isFile())
      .map((each) => relative(out, join(each.parentPath, each.name)))
      .filter((path) => path !== "worker.js" && !NOT_UPLOADED.includes(path))
      .map((path) => ({ path, contents: readFileSync(join(out, path)) }));
    return { files: Object.keys(inputs), script, data, gzippedBytes: gzipSync(script).length };
  } finally {
    scratch.remove();
  }
}

/** Keeps wrangler off the network, and its files out of the home folder. */
const wranglerEnv = (folder) => ({
  CLOUDFLARE_CF_FETCH_ENABLED: "false",
  WRANGLER_SEND_METRICS: "false",
  WRANGLER_HIDE_BANNER: "true",
  XDG_CONFIG_HOME: folder,
  // A third of esbuild's time would go to collecting garbage.
  GOGC: "off",
});

/** Belay's node/ folder, in a clone or installed, and the packages that only it uses. */
export const NODE_ONLY =
  /^node\/|belay-agents\/dist\/node\/|node_modules\/(@redis|@hono\/node-server|jiti|chokidar|commander)\//;
