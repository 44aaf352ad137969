import type { Strand } from "./strand.ts";

/** A promise that tells when it is awaited, as do those that are chained to it. */
class Watched<Value> extends Promise<Value> {
  onAwait?: (promise: Promise<unknown>) => void;

  // biome-ignore lint/suspicious/noThenProperty: it is a promise.
  override then<Next = Value, Caught = never>(
    onValue?: ((value: Value) => Next | PromiseLike<Next>) | null,
    onError?: ((error: unknown) => Caught | PromiseLike<Caught>) | null,
  ): Promise<Next | Caught> {
    this.onAwait?.(this);
    return Object.assign(super.then(onValue, onError), { onAwait: this.onAwait });
  }
}

/** Calls `then` unseen. */
const whenSettled = (promise: Promise<unknown>, settled: () => void): void =>
  void Promise.prototype.then.call(promise, settled, settled);

/** Whose code is running, and which steps are lent: taken by one strand and awaited by another. */
export class Floor {
  /** The strand that was last given a result, for as long as that keeps code running. */
  #turn: { strand: Strand; isShared: boolean } | undefined;
  readonly #loans = new Map<Promise<unknown>, Strand>();

  /** Whether an item that has no step open may be waiting for another's. */
  get hasLoans(): boolean {
    for (const [promise, owner] of this.#loans) {
      if (!owner.outcome) return true;
      this.#loans.delete(promise);
    }
    return false;
  }

  give(strand: Strand | undefined): void {
    this.#turn = strand && { strand, isShared: false };
  }

  /** A result can move on the items within its strand, and one that is lent any item. */
  isHeldBy(strand: Strand): boolean {
    const turn = this.#turn;
    if (!turn) return false;
    return (
      turn.strand === strand || strand.isWithin(turn.strand) || (turn.isShared && strand.id !== undefined)
    );
  }

  /** The promise that the code gets for a step of `owner`. */
  watch(owner: Strand, step: Promise<unknown>): Promise<unknown> {
    const madeIn = this.#turn;
    const watched = new Watched((resolve, reject) => step.then(resolve, reject));
    // Code may await a step only after another, and a rejection that has no handler yet would end the process.
    whenSettled(watched, () => {});
    watched.onAwait = (promise) => {
      const turn = this.#turn;
      if (turn && turn !== madeIn && (turn.strand !== owner || turn.isShared)) this.lend(promise, owner);
    };
    return watched;
  }

  lend(promise: Promise<unknown>, owner: Strand): void {
    if (this.#loans.has(promise)) return;
    this.#loans.set(promise, owner);
    whenSettled(promise, () => {
      this.#loans.delete(promise);
      if (this.#turn) this.#turn.isShared = true;
    });
  }
}
