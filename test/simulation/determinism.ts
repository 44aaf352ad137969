import { createHash, createHmac } from "node:crypto";
import { type Clock, install } from "@sinonjs/fake-timers";
import type { Host } from "./host.ts";

/** In [0, 1). A linear congruential generator: its high bits are good enough for latencies and ids. */
export function seededRandom(seed: number): () => number {
  let state = Math.imul(seed, 0x9e3779b1);
  return () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return state / 2 ** 32;
  };
}

/**
 * Replaces every source of time, chance and threads that the engine can reach. A timer belongs to the
 * host that sets it, so that it stops with that host. `restore` undoes it all.
 */
export function takeOverGlobals(
  now: number,
  random: () => number,
  runningHost: () => Host,
): { clock: Clock; immediates: (() => void)[]; restore(): void } {
  const immediates: (() => void)[] = [];
  const clock = install({ now, toFake: ["Date"], loopLimit: Number.POSITIVE_INFINITY });
  const hex = (): string => (2 ** 32 + random() * 2 ** 32).toString(16).slice(1);
  const cancel = (timer?: { cancel(): void }): void => timer?.cancel();
  const undo = [
    replace(globalThis, {
      setTimeout: (work: () => void, ms: number) => runningHost().setTimer(work, ms, "once"),
      setInterval: (work: () => void, ms: number) => runningHost().setTimer(work, ms, "repeat"),
      clearTimeout: cancel,
      clearInterval: cancel,
      // The SQLite store flushes its commits with it, and a workflow's code runs until it.
      setImmediate: (work: () => void) => immediates.push(work),
    }),
    replace(Math, { random }),
    replace(crypto, {
      randomUUID: () =>
        `${hex()}${hex()}${hex()}${hex()}`.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-"),
    }),
    // The same sums, without the thread pool, which finishes them in any order.
    replace(crypto.subtle, {
      digest: async (_name: string, bytes: Uint8Array) => createHash("sha256").update(bytes).digest(),
      importKey: async (_format: string, key: Uint8Array) => key,
      sign: async (_name: string, key: Uint8Array, bytes: Uint8Array) =>
        createHmac("sha256", key).update(bytes).digest(),
    }),
  ];
  return {
    clock,
    immediates,
    restore() {
      for (const each of undo) each();
      clock.uninstall();
    },
  };
}

function replace(target: object, fakes: Record<string, unknown>): () => void {
  const real = Object.fromEntries(Object.keys(fakes).map((name) => [name, Reflect.get(target, name)]));
  Object.assign(target, fakes);
  return () => void Object.assign(target, real);
}
