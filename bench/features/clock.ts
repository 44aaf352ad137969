import assert from "node:assert/strict";
import { median } from "../stats.ts";
import type { Feature } from "./feature.ts";

const TRIES = 3;

/** A feature's times at one size, in milliseconds, by name. */
export async function timesOf(feature: Feature, size: number): Promise<Map<string, number>> {
  const times = new Map<string, number>();
  const stops: (() => unknown)[] = [];
  async function timed<Result>(work: () => Promise<Result>): Promise<[Result, number]> {
    const began = performance.now();
    return [await work(), performance.now() - began];
  }
  try {
    await feature.measure(size, {
      async once(name, work) {
        const [result, ms] = await timed(work);
        times.set(name, ms);
        return result;
      },
      async warm(name, work, expected) {
        const tries: number[] = [];
        while (tries.length <= TRIES) {
          const [text, ms] = await timed(work);
          assert(text.includes(expected), `${name}: no ${expected} in ${text.slice(0, 500)}`);
          tries.push(ms);
        }
        times.set(name, median(tries.slice(1)));
      },
      after: (stop) => void stops.push(stop),
    });
  } finally {
    for (const stop of stops.reverse()) await stop();
  }
  return times;
}
