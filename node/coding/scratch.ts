import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { lstat, mkdtemp, readdir, realpath, rm, utimes } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { HOUR, MINUTE } from "../../src/util/duration.ts";

/** A temporary folder, and the processes that work in it. Neither outlasts this process. */
export interface Scratch {
  path: string;
  /** Starts a program, with no shell. One runs at a time. */
  spawn(argv: Argv, options: { cwd: string; env: Record<string, string> }): ChildProcessWithoutNullStreams;
  /** Kills that program, and all that it has started. */
  endProcesses(): Promise<void>;
  remove(): Promise<void>;
}

export type Argv = readonly [command: string, ...args: string[]];

const PREFIX = "belay-worktree-";
const MARK = "BELAY_WORKTREE";
const TOUCH_EVERY_MS = MINUTE;
const STALE_AFTER_MS = HOUR;

/**
 * Runs beside Belay, so that it can clean up after a SIGKILL: its input ends when Belay does. Agents put
 * their shells in process groups of their own, so on Linux those are found by the variable they inherit.
 */
const GUARD = `
trap '' PIPE
end() {
  [ -z "$group" ] || kill -s KILL -- "-$group"
  group=
  for round in 1 2 3 4 5 6 7 8 9 10; do
    marked=$(grep -lsxzF "${MARK}=$1" /proc/[0-9]*/environ | cut -d/ -f3)
    [ -n "$marked" ] || break
    kill -s KILL $marked
  done
}
while read -r line; do
  if [ "$line" = end ]; then end "$1"; echo ended; else group=$line; fi
done
end "$1"
rm -rf "$1" || { chmod -R u+rwx "$1"; rm -rf "$1"; }
`;

export async function openScratch(): Promise<Scratch> {
  const parent = await realpath(tmpdir());
  await removeStale(parent);
  const path = await mkdtemp(join(parent, PREFIX));
  const guard = spawn("/bin/sh", ["-c", GUARD, "belay-guard", path], {
    env: { PATH: process.env.PATH },
    stdio: ["pipe", "pipe", "ignore"],
    detached: true,
  });
  await once(guard, "spawn");
  const gone = once(guard, "close");
  const replies = createInterface({ input: guard.stdout })[Symbol.asyncIterator]();
  guard.stdin.on("error", ignore);
  const touching = setInterval(() => utimes(path, new Date(), new Date()).catch(ignore), TOUCH_EVERY_MS);

  let running: ChildProcessWithoutNullStreams | undefined;
  return {
    path,
    spawn([command, ...args], { cwd, env }) {
      running = spawn(command, args, { cwd, env: { ...env, [MARK]: path }, detached: true });
      // A program that has exited is noticed by its exit, and not by a write that fails.
      running.stdin.on("error", ignore);
      if (running.pid) guard.stdin.write(`${running.pid}\n`);
      return running;
    },
    async endProcesses() {
      guard.stdin.write("end\n");
      const { done: guardIsGone } = await replies.next();
      if (guardIsGone) running?.kill("SIGKILL");
    },
    async remove() {
      clearInterval(touching);
      guard.stdin.end();
      await gone;
    },
  };
}

let sweptAt = 0;

/** What is left when the guard died too, as in a power cut. A folder in use is touched every minute. */
async function removeStale(parent: string): Promise<void> {
  if (Date.now() - sweptAt < TOUCH_EVERY_MS) return;
  sweptAt = Date.now();
  const names = (await readdir(parent)).filter((name) => name.startsWith(PREFIX));
  // Settled, since a folder may be another user's, or be removed by its own guard meanwhile.
  await Promise.allSettled(
    names.map(async (name) => {
      const folder = join(parent, name);
      if (Date.now() - (await lstat(folder)).mtimeMs > STALE_AFTER_MS) await rm(folder, { recursive: true });
    }),
  );
}

const ignore = (): void => {};
