import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./process.ts";

const toml = readFileSync(join(ROOT, "wrangler.toml"), "utf8");
const setting = (name) => JSON.parse(new RegExp(`^${name} = (.+)$`, "m").exec(toml)[1]);

/**
 * Serves what `bundleWorker` made. Not with `wrangler dev`: its file watcher now and then reloads the Worker
 * for no change, which cuts off the requests that are under way.
 */
export async function startWorkerd({ script, data }, bindings, ports) {
  const { convertV4MiniflareOptions, Miniflare } = await import("miniflare");
  let output = "";
  const workerd = new Miniflare(
    convertV4MiniflareOptions({
      ...ports,
      cf: false,
      name: setting("name"),
      compatibilityDate: setting("compatibility_date"),
      compatibilityFlags: setting("compatibility_flags"),
      modules: [
        { type: "ESModule", path: "worker.js", contents: script },
        ...data.map((file) => ({ type: "Data", ...file })),
      ],
      bindings,
      handleStructuredLogs({ message }) {
        output += `${message}\n`;
      },
    }),
  );
  await workerd.ready;
  let killed;
  return {
    output: () => output,
    /** Miniflare ends workerd with SIGKILL. */
    kill: () => (killed ??= workerd.dispose()),
  };
}
