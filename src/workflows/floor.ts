import type { Strand } from "./strand.ts";

/** A promise that tells when it is awaited or chained to, as do those that are chained to it. */
class Watched<Value> extends Promise<Value> {
  onThen?: (promise: Promise<unknown>, next: Promise<unknown>, onValue: unknown) => void;

  // biome-ignore lint/suspicious/noThenProperty: it is a promise.
  override then<Next = Value, Caught = never>(
    onValue?: ((value: Value) => Next | PromiseLike<Next>) | null,
    onError?: ((error: unknown) => Caught | PromiseLike<Caught>) | null,
  ): Promise<Next | Caught> {
    const next = Object.assign(super.then(onValue, onError), { onThen: this.onThen });
    this.onThen?.(this, next, onValue);
    return next;
  }
}

/** Calls `then` unseen. */
const whenSettled = (promise: Promise<unknown>, settled: () => void): void =>
  void Promise.prototype.then.call(promise, settled, settled);

/** Tells what `await` and `Promise.race` give to `then` from a callback of the code's own. */
const isBuiltIn = (callback: unknown): boolean => /^function \(\) \{\s*\[native code]/.test(String(callback));

/** Whose code is running, and which steps are lent: taken by one strand and awaited by another. */
export class Floor {
  /** The items that have ever lent a step. */
  readonly lenders = new Set<string>();
  /** How many results have gone to a callback that nothing awaits, and that is thus there for its effects. */
  noted = 0;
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
    const looseEnds = new Set<Promise<unknown>>();
    // This also handles a rejection, which would end the process if the code awaits the step only after another.
    whenSettled(watched, () => {
      if (looseEnds.size > 0) this.noted++;
    });
    watched.onThen = (promise, next, onValue) => {
      const wasLoose = looseEnds.delete(promise);
      if (onValue ? !isBuiltIn(onValue) : wasLoose) looseEnds.add(next);
      const turn = this.#turn;
      if (turn && turn !== madeIn && (turn.strand !== owner || turn.isShared)) this.lend(promise, owner);
    };
    return watched;
  }

  lend(promise: Promise<unknown>, owner: Strand): void {
    if (this.#loans.has(promise)) return;
    this.#loans.set(promise, owner);
    if (owner.id !== undefined) this.lenders.add(owner.id);
    whenSettled(promise, () => {
      this.#loans.delete(promise);
      if (this.#turn) this.#turn.isShared = true;
    });
  }
}
