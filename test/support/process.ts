import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
/** As built by `npm test`, and as users get it. */
export const CLI = join(ROOT, "dist/node/cli.js");

const { PATH, HOME, NODE_COMPILE_CACHE } = process.env;
export const BARE_ENV = { PATH, HOME, NODE_COMPILE_CACHE };

/** Starts a program in a process group of its own, with none of the settings of this one. */
export function launch(command, args, { env = {}, cwd = ROOT } = {}) {
  const child = spawn(command, args, {
    cwd,
    env: { ...BARE_ENV, ...env },
    detached: true,
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (text) => {
      output += text;
    });
  }
  let running = true;
  const exited = once(child, "close").then(([code]) => {
    running = false;
    process.off("exit", killGroup);
    return code;
  });
  function killGroup() {
    try {
      if (running) process.kill(-child.pid, "SIGKILL");
    } catch (error) {
      if (error.code !== "ESRCH") throw error;
    }
  }
  process.on("exit", killGroup);
  return {
    output: () => output,
    exited,
    signal: (name) => child.kill(name),
    async kill() {
      killGroup();
      await exited;
    },
    /** Resolves to the first match in the output, and rejects if the program ends without one. */
    async printed(pattern) {
      for (;;) {
        const match = pattern.exec(output);
        if (match) return match;
        if (!running) throw new Error(`${command} ended without printing ${pattern}:\n${output}`);
        await sleep(10);
      }
    },
  };
}

export const belay = (args, options = {}) => launch(process.execPath, [CLI, ...args], options);

export async function runToEnd(program) {
  return { code: await program.exited, output: program.output() };
}

export function scratchFolder(parent = tmpdir()) {
  const path = mkdtempSync(join(parent, "belay-test-"));
  return { path, remove: () => rmSync(path, { recursive: true, force: true }) };
}

/** Like vitest's waitFor, for code that also runs outside it. */
export async function until(check, timeoutMs = 60_000) {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    const began = performance.now();
    const result = await check();
    if (result) return result;
    if (performance.now() > deadline) throw new Error(`Still false after ${timeoutMs} ms: ${check}`);
    // A costly check, such as a request, would otherwise take the processor from what it waits for.
    await sleep(Math.min(20 + 20 * (performance.now() - began), 250));
  }
}
