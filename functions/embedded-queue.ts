import { sleep } from "../src/util/time.ts";

export interface Job {
  /** Jobs with one key are the same work: while one waits, another adds nothing. */
  key: string;
  /** A start is throttled, and waits behind every job that is not one. */
  isStart: boolean;
  run(): Promise<void>;
}

/** Runs jobs in order, `limit` at a time, with starts spaced `startEveryMs` apart. */
export class JobQueue {
  readonly #limit: number;
  readonly #startEveryMs: number;
  readonly #starts = new Map<string, Job>();
  readonly #others = new Map<string, Job>();
  #running = 0;
  #throttled = false;

  constructor(limit: number, startEveryMs = 0) {
    this.#limit = limit;
    this.#startEveryMs = startEveryMs;
  }

  get idle(): boolean {
    return this.#running + this.#starts.size + this.#others.size === 0;
  }

  add(job: Job): void {
    (job.isStart ? this.#starts : this.#others).set(job.key, job);
    this.#pump();
  }

  clear(): void {
    this.#starts.clear();
    this.#others.clear();
  }

  #pump(): void {
    while (this.#running < this.#limit) {
      const waiting = this.#others.size > 0 || this.#throttled ? this.#others : this.#starts;
      const [job] = waiting.values();
      if (!job) return;
      waiting.delete(job.key);
      if (job.isStart && this.#startEveryMs > 0) void this.#throttle();
      this.#running++;
      void job.run().finally(() => {
        this.#running--;
        this.#pump();
      });
    }
  }

  async #throttle(): Promise<void> {
    this.#throttled = true;
    await sleep(this.#startEveryMs);
    this.#throttled = false;
    this.#pump();
  }
}
