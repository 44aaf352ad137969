import type { Clock } from "@sinonjs/fake-timers";
import { HOUR } from "../../src/util/duration.ts";
import { Books } from "./books.ts";
import { seededRandom, takeOverGlobals } from "./determinism.ts";
import type { Host } from "./host.ts";
import type { Fault, Schedule } from "./schedule.ts";
import type { Situation } from "./situations.ts";

const MIDNIGHT = Date.UTC(2030, 0, 2);
const FAULTS_LAST_MS = 4 * HOUR;
/** Some hundred times what a history takes. */
const MAX_EVENTS = 100_000;
/** Like a real timer, a fake one fires at once when given more. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export type Assertion =
  | "no write lands twice"
  | "a write lands before it settles"
  | "a key is sent again unchanged and in time"
  | "a run keeps to its budget"
  | "a day keeps to its budget"
  | "a request is no larger than was reserved"
  | "a gated call has its approval"
  | "nothing starts after a cancel"
  | "the report is true"
  | "a run succeeds only if its checks pass"
  | "an event has one run"
  | "a payload is used once"
  | "a thread has one open run"
  | "a call gets one result"
  | "only the lease holder writes"
  | "every run ends or waits on a named thing"
  | "an ended run is sealed"
  | "only storage errors escape the engine";

export interface Violation {
  assertion: Assertion;
  detail: string;
}

/** True time, chance, the faults still to come, and what has been seen so far. */
export class World {
  readonly schedule: Schedule;
  readonly books = new Books();
  readonly reached = new Set<Situation>();
  readonly violations: Violation[] = [];
  /** Kept only when asked for, since it doubles the time that a history takes. */
  readonly history: string[] | undefined;
  readonly random: () => number;
  readonly faultsEndAt: number;
  readonly restore: () => void;
  /** Whose code runs now. Hosts share no promise, so all that follows from one event is one host's. */
  running: Host | undefined;
  readonly #clock: Clock;
  readonly #immediates: (() => void)[];
  readonly #startedAt: number;
  readonly #visits = new Map<Fault["place"], number>();
  #events = 0;

  constructor(schedule: Schedule, history?: string[]) {
    this.schedule = schedule;
    this.history = history;
    this.random = seededRandom(schedule.seed);
    this.#startedAt = MIDNIGHT - schedule.startsBeforeMidnightMs;
    this.faultsEndAt = this.#startedAt + FAULTS_LAST_MS;
    const globals = takeOverGlobals(this.#startedAt, this.random, () => this.host);
    this.#clock = globals.clock;
    this.#immediates = globals.immediates;
    this.restore = globals.restore;
  }

  get now(): number {
    return this.#clock.now;
  }

  get host(): Host {
    if (!this.running) throw new Error("The engine's code ran outside any host.");
    return this.running;
  }

  /** Returns a function that calls it off. */
  at(time: number, work: () => unknown): () => void {
    const wait = () => {
      const ms = Math.max(0, time - this.now);
      return this.#clock.setTimeout(ms > MAX_TIMER_MS ? waitOn : work, Math.min(ms, MAX_TIMER_MS));
    };
    const waitOn = (): void => {
      timer = wait();
    };
    let timer = wait();
    return () => this.#clock.clearTimeout(timer);
  }

  /** Up to `maxMs`, and mostly far less. */
  latency(maxMs: number): number {
    return 1 + Math.floor(this.random() ** 3 * maxMs);
  }

  faultAt(place: Fault["place"]): Fault | undefined {
    const nth = this.#visits.get(place) ?? 0;
    this.#visits.set(place, nth + 1);
    if (this.now >= this.faultsEndAt) return undefined;
    const fault = this.schedule.faults.find((each) => each.place === place && each.nth === nth);
    if (fault) this.reach(`${place}: ${fault.kind}` as Situation);
    return fault;
  }

  /** Plays events one at a time, each with all the promises that it settles, until none is left. */
  async play(): Promise<void> {
    while (this.#clock.countTimers() > 0) {
      if (++this.#events > MAX_EVENTS) {
        return this.violate("every run ends or waits on a named thing", "The history does not end.");
      }
      this.#clock.next();
      for (let next: (() => void) | undefined = () => {}; next; next = this.#immediates.shift()) {
        next();
        // From inside a promise job, the next tick comes only once no such job is left.
        await new Promise((resolve) => process.nextTick(resolve));
      }
      this.running = undefined;
    }
  }

  reach(situation: Situation): void {
    this.reached.add(situation);
    this.note(() => `(${situation})`);
  }

  violate(assertion: Assertion, detail: string): void {
    this.violations.push({ assertion, detail });
    this.note(() => `VIOLATED "${assertion}": ${detail}`);
  }

  note(text: () => string): void {
    this.history?.push(`${((this.now - this.#startedAt) / 1000).toFixed(3).padStart(12)} ${text()}`);
  }
}
