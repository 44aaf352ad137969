import { StorageError } from "../../src/storage/store.ts";
import type { Fault } from "./schedule.ts";
import type { World } from "./world.ts";

export const MAX_LATENCY_MS = 60;
/** What an outage or a lost reply says. */
export const UNREACHABLE = "No reply came.";

export const never = (): Promise<never> => new Promise(() => {});

/**
 * One process. It reaches the world only through `request`, its clock and its timers, so that is where
 * it can crash or be paused. Code can't be halted midway, so a paused host runs on in the future: its
 * clock jumps to the end of the pause, and what it sends or is sent waits until then.
 */
export class Host {
  readonly name: string;
  crashed = false;
  /** When each of its steps under way began. */
  readonly steps = new Set<{ beganAt: number }>();
  readonly skewMs: number;
  readonly #world: World;
  #pausedUntil = 0;

  constructor(world: World, name: string, skewMs: number) {
    this.#world = world;
    this.name = name;
    this.skewMs = skewMs;
  }

  /** The true time at which the code that runs now takes place. */
  get time(): number {
    return Math.max(this.#world.now, this.#pausedUntil);
  }

  get paused(): boolean {
    return this.#pausedUntil > this.#world.now;
  }

  get stepBeganAt(): number {
    return Math.min(...[...this.steps].map(({ beganAt }) => beganAt));
  }

  readClock(): number {
    const fault = this.#world.faultAt("clock");
    if (fault) this.#pause(fault.ms);
    return this.time + this.skewMs;
  }

  /** Runs `work` as this host, at `time` or once it is no longer paused. */
  runAt(time: number, work: () => unknown): () => void {
    let cancel = this.#world.at(time, () => {
      if (this.crashed) return;
      if (this.paused) {
        cancel = this.runAt(this.#pausedUntil, work);
        return;
      }
      this.#world.running = this;
      work();
    });
    return () => cancel();
  }

  setTimer(work: () => void, ms: number, how: "once" | "repeat"): { cancel(): void } {
    const fire = (): void => {
      if (how === "repeat") timer.cancel = this.runAt(this.time + ms, fire);
      work();
    };
    const timer = { cancel: this.runAt(this.time + ms, fire) };
    return timer;
  }

  /** `serve` runs in the outside world, even if this host has crashed since it sent the request. */
  request<T>(place: Fault["place"], serve: (sent: Sent) => T | Promise<T>): Promise<T> {
    if (this.crashed) return never();
    const world = this.#world;
    const calledAt = this.time;
    const fault = world.faultAt(place);
    if (fault?.kind === "crash before") this.#crash();
    if (fault?.kind === "pause before") this.#pause(fault.ms);
    if (this.crashed) return never();
    const sent = { calledAt, sentAt: this.time, stepBeganAt: this.stepBeganAt, fault };

    return new Promise((resolve, reject) => {
      const reply = (settle: () => void): void => {
        if (fault?.kind === "pause after") this.#pause(fault.ms);
        this.runAt(world.now + world.latency(MAX_LATENCY_MS), () => {
          if (!fault?.kind.startsWith("lost reply")) return settle();
          reject(new StorageError(UNREACHABLE));
          // Just long enough for the caller to choose to try again.
          if (fault.kind === "lost reply, then pause") this.runAt(world.now, () => this.#pause(fault.ms));
        });
      };
      world.at(sent.sentAt + world.latency(MAX_LATENCY_MS), async () => {
        if (fault?.kind === "crash after") this.#crash();
        try {
          const result = await serve(sent);
          reply(() => resolve(result));
        } catch (error) {
          reply(() => reject(error));
        }
      });
    });
  }

  #pause(ms: number): void {
    this.#pausedUntil = this.time + ms;
    this.#world.note(() => `${this.name} is paused for ${ms} ms`);
  }

  #crash(): void {
    this.crashed = true;
    this.#world.note(() => `${this.name} crashes`);
  }
}

export interface Sent {
  calledAt: number;
  sentAt: number;
  stepBeganAt: number;
  fault: Fault | undefined;
}
