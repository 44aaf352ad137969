import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { freePort } from "../support/ports.ts";
import { BARE_ENV, belay, CLI, ROOT, scratchFolder, until } from "../support/process.ts";

/** A user's folder with the shop in it. Its commands are given a port of their own and no token. */
export async function project() {
  const { path, remove } = scratchFolder();
  mkdirSync(join(path, "node_modules"));
  symlinkSync(ROOT, join(path, "node_modules/belay-agents"));
  symlinkSync(join(ROOT, "node_modules/zod"), join(path, "node_modules/zod"));
  copyFileSync(join(ROOT, "test/cli/shop.config.ts"), join(path, "belay.config.ts"));
  const PORT = String(await freePort());
  const stops = [];

  function begin(command, args, env = {}) {
    const child = spawn(command, args, { cwd: path, env: { ...BARE_ENV, PORT, ...env } });
    const seen = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"])
      child[name].setEncoding("utf8").on("data", (text) => (seen[name] += text));
    const ended = once(child, "close").then(([code]) => ({ code, ...seen }));
    stops.push(() => child.kill("SIGKILL"));
    const printed = (pattern) => until(() => pattern.exec(seen.stderr + seen.stdout), 30_000);
    return { child, ended, printed };
  }
  function start(args, { env = {}, stdin = "" } = {}) {
    const program = begin(process.execPath, [CLI, ...args], env);
    program.child.stdin.end(stdin);
    return program;
  }
  const cli = (...args) => start(args).ended;
  return {
    path,
    url: `http://127.0.0.1:${PORT}`,
    start,
    cli,
    json: async (...args) => JSON.parse((await cli(...args, "--json")).stdout),
    /** Under util-linux's `script`, which gives it a real terminal. */
    onTerminal(...args) {
      const line = [process.execPath, CLI, ...args].map((each) => `'${each}'`).join(" ");
      const program = begin("script", ["-qec", line, "/dev/null"]);
      async function reply(prompt, text) {
        await program.printed(prompt);
        program.child.stdin.write(`${text}\r`);
      }
      return { ...program, reply };
    },
    /** As `belay dev` starts it. */
    async serve() {
      const server = belay(["serve", "--outbox"], { cwd: path, env: { PORT } });
      stops.push(server.kill);
      await server.printed(/listening/);
      return server;
    },
    async remove() {
      await Promise.all(stops.map((stop) => stop()));
      remove();
    },
  };
}

export const calling = (call, given = {}) => JSON.stringify({ call, with: given });
