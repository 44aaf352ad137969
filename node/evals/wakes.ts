import type { Woken } from "../../src/run/step.ts";
import type { Signal } from "../../src/runtime.ts";

/** A replay's clock, which starts at the recording's time and skips every wait, and the runs that are due by it. */
export class Wakes {
  /** Every run so far, the first first. */
  readonly runIds = new Set<string>();
  readonly #ready = new Map<string, Woken>();
  #later: Required<Pick<Woken, "runId" | "agent" | "at">>[] = [];
  #offset: number;

  constructor(startAt: number) {
    this.#offset = startAt - Date.now();
  }

  readonly now = (): number => Date.now() + this.#offset;

  /** Notices and schedules are dropped here, so none is ever sent or started. */
  readonly signal = async (signals: Signal[]): Promise<boolean> => {
    for (const signal of signals) {
      if (signal.kind !== "run") continue;
      const { runId, agent, at } = signal;
      this.runIds.add(runId);
      if (at === undefined || at <= this.now()) this.#ready.set(runId, { runId, agent });
      else this.#later.push({ runId, agent, at });
    }
    return true;
  };

  next(): Woken | undefined {
    const [woken] = this.#ready.values();
    if (woken) this.#ready.delete(woken.runId);
    return woken;
  }

  /** Moves to the earliest wake. False if there is none. */
  skipAhead(): boolean {
    const [first, ...rest] = this.#later.sort((a, b) => a.at - b.at);
    if (!first) return false;
    this.skipTo(first.at);
    this.#later = rest;
    this.#ready.set(first.runId, { runId: first.runId, agent: first.agent });
    return true;
  }

  /** False, with the clock as it was, if a wake comes first. */
  skipTo(time: number): boolean {
    if (this.#later.some(({ at }) => at < time)) return false;
    this.#offset += Math.max(0, time - this.now());
    return true;
  }
}
