import { AsyncLocalStorage } from "node:async_hooks";
import childProcess from "node:child_process";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { Socket } from "node:net";
import { ToolError } from "../../src/calls/tool-error.ts";

// Tools are replaced, but hooks, rules, checks and a workflow's body are the app's own code, and do run.
// The fence keeps that code in this process. It catches mistakes: it is no sandbox for hostile code.

/** What the code inside a fence tried. */
export interface Reach {
  refused?: string;
  readDisk?: boolean;
}

const inside = new AsyncLocalStorage<Reach>();

const DISK_WRITES =
  "writeFile appendFile rm rmdir unlink rename mkdir mkdtemp copyFile cp truncate symlink link chmod".split(
    " ",
  );
const DISK_READS = ["readFileSync", "existsSync", "statSync", "readdirSync"];

type Method = (this: unknown, ...given: unknown[]) => unknown;
type Guard = (reach: Reach, self: unknown, given: unknown[], proceed: () => unknown) => unknown;

function guard(owner: object, names: string[], instead: Guard): void {
  const methods = owner as Record<string, Method>;
  for (const name of names) {
    methods[name] = new Proxy(methods[name] as Method, {
      apply(method, self, given) {
        const reach = inside.getStore();
        const proceed = (): unknown => method.apply(self, given);
        return reach ? instead(reach, self, given, proceed) : proceed();
      },
    });
  }
}

function refusal(reach: Reach, what: string): Error {
  reach.refused ??= what;
  return new ToolError(`An eval does not let the app's code ${what}.`);
}

const throwing =
  (what: string): Guard =>
  (reach) => {
    throw refusal(reach, what);
  };

const { O_WRONLY, O_RDWR, O_CREAT, O_TRUNC } = fs.constants;

const opensToWrite = (flags: unknown): boolean =>
  typeof flags === "number"
    ? (flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC)) !== 0
    : typeof flags === "string" && /[wa+]/.test(flags);

let isBuilt = false;

/** Outside a fence, each guarded function does as it always did. */
function build(): void {
  if (isBuilt) return;
  isBuilt = true;
  guard(globalThis, ["fetch"], (reach) => Promise.reject(refusal(reach, "use the network")));
  guard(Socket.prototype, ["connect", "write"], (reach, self, _given, proceed) => {
    if (self === process.stdout || self === process.stderr) return proceed();
    return (self as Socket).destroy(refusal(reach, "use the network"));
  });
  guard(childProcess.ChildProcess.prototype, ["spawn"], throwing("start a program"));
  guard(childProcess, ["spawnSync", "execSync", "execFileSync"], throwing("start a program"));
  const writeToDisk = throwing("write to the disk");
  guard(fs, [...DISK_WRITES, ...DISK_WRITES.map((name) => `${name}Sync`), "createWriteStream"], writeToDisk);
  guard(fs.promises, DISK_WRITES, (reach) => Promise.reject(refusal(reach, "write to the disk")));
  const unlessReading: Guard = (reach, self, given, proceed) =>
    opensToWrite(given[1]) ? writeToDisk(reach, self, given, proceed) : proceed();
  guard(fs, ["open", "openSync"], unlessReading);
  guard(fs.promises, ["open"], unlessReading);
  guard(fs, DISK_READS, (reach, _self, _given, proceed) => {
    reach.readDisk = true;
    return proceed();
  });
  syncBuiltinESMExports();
}

export function fenced<Result>(reach: Reach, work: () => Result): Result {
  build();
  return inside.run(reach, work);
}

/** For the model's calls, and for the reads that the user has asked to be live. */
export const unfenced = <Result>(work: () => Result): Result => inside.exit(work);

export interface Probed<Result> extends Reach {
  /** Whether it waited for more than promises, as code does that asks another system. */
  waited: boolean;
  /** Returns what the code returned, or throws what it threw. */
  answer(): Result;
}

/** Runs code in a fence of its own, to learn whether it answers from what it was given. */
export async function probe<Result>(work: () => Result | Promise<Result>): Promise<Probed<Result>> {
  const reach: Reach = {};
  let waited = false;
  const nextTurn = setImmediate(() => {
    waited = true;
  });
  const [settled] = await Promise.allSettled([fenced(reach, async () => work())]);
  clearImmediate(nextTurn);
  return {
    ...reach,
    waited,
    answer() {
      if (settled.status === "rejected") throw settled.reason;
      return settled.value;
    },
  };
}

export const lookedOutside = ({ refused, readDisk, waited }: Probed<unknown>): boolean =>
  Boolean(refused || readDisk || waited);
