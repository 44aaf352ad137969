/** The calls that this worker has started, and that have not ended. */
export class UnderWay {
  readonly calls = new Map<string, { since: number; ended: Promise<void> }>();
  #fault: { error: unknown } | undefined;
  #onEnd: (() => void) | undefined;

  add(call: string, since: number, work: Promise<void>): void {
    const ended = work
      .catch((error: unknown) => {
        this.#fault ??= { error };
      })
      .then(() => {
        this.calls.delete(call);
        this.#onEnd?.();
      });
    this.calls.set(call, { since, ended });
  }

  /** Whether one began before `time`. Throws if one could not record its outcome. */
  hasFrom(time: number): boolean {
    if (this.#fault) throw this.#fault.error;
    return [...this.calls.values()].some(({ since }) => since <= time);
  }

  /** Resolves to whether one ended within `ms`. */
  next(ms: number): Promise<boolean> {
    return new Promise((resolve) => {
      const timer = setTimeout(() => resolve(false), Math.max(0, ms));
      this.#onEnd = () => {
        clearTimeout(timer);
        resolve(true);
      };
    });
  }

  async drain(): Promise<void> {
    await Promise.all([...this.calls.values()].map(({ ended }) => ended));
  }
}
