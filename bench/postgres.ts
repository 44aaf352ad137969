import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { freePort } from "../test/support/ports.ts";
import { scratchFolder } from "../test/support/process.ts";

/** Postgres refuses to run as root. */
const NOBODY = { uid: 65_534, gid: 65_534 };

/** A Postgres with its default settings, so each commit is synced, on the disk that Belay's data is on. */
export async function startPostgres(): Promise<{ url: string; stop(): Promise<void> }> {
  const programs = execFileSync("pg_config", ["--bindir"], { encoding: "utf8" }).trim();
  const folder = scratchFolder();
  chmodSync(folder.path, 0o777);
  const [data, port] = [join(folder.path, "data"), String(await freePort())];
  const as = { cwd: folder.path, ...(process.getuid?.() === 0 && NOBODY) };
  execFileSync(join(programs, "initdb"), ["-A", "trust", "-U", "bench", "-D", data], {
    ...as,
    stdio: ["ignore", "ignore", "inherit"],
  });
  const server = spawn(
    join(programs, "postgres"),
    ["-D", data, "-p", port, "-h", "127.0.0.1", "-k", folder.path],
    as,
  );
  process.on("exit", () => server.kill("SIGQUIT"));
  await new Promise<void>((resolve, reject) => {
    let output = "";
    server.stderr.on("data", (text) => {
      output += text;
      if (output.includes("ready to accept connections")) resolve();
    });
    server.on("exit", () => reject(new Error(`Postgres did not start:\n${output}`)));
  });
  return {
    url: `postgres://bench@127.0.0.1:${port}/postgres`,
    async stop() {
      server.kill("SIGINT");
      await once(server, "exit");
      folder.remove();
    },
  };
}
