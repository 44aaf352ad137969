import { asKept } from "../records/redaction.ts";
import type { Runtime, Signal } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import { type Change, type Check, type Commit, type CommitResult, StorageError } from "../storage/store.ts";
import { logPause } from "../telemetry/run-log.ts";
import { MINUTE, SECOND } from "../util/duration.ts";
import { describeError, MB } from "../util/text.ts";
import { backoff, sleep } from "../util/time.ts";
import { isAside } from "../workflows/aside.ts";
import { dueAt, type RunRef } from "./due.ts";
import { type Entry, isArrival, type NewEntry, parseEntry, stamp } from "./entries.ts";
import { apply, fold } from "./fold.ts";
import { type Journal, PAGE_ENTRIES, readRun } from "./journal.ts";
import type { RunState } from "./state.ts";

export const LEASE_MS = 10 * SECOND;
const RENEW_EVERY_MS = 2.5 * SECOND;
/** How long a worker that holds a known outcome waits for storage to come back. */
const STORAGE_PATIENCE_MS = MINUTE;

/** Upstash takes 10 MB a request. Past this, the last snapshot stays. */
const MAX_SNAPSHOT_CHARS = 3 * MB;

/** The lease was not free, or is no longer this worker's. */
export class LeaseLost extends Error {}

/** Changes for a commit, and the signals to send once it is applied. */
export interface Effects {
  changes: Change[];
  signals: Signal[];
}

type Extras = Partial<Effects>;

interface Pending extends Extras {
  entry: Entry;
  isFact: boolean;
}

/**
 * One worker's hold on a run. Entries take effect on `state` at once and are stored by the next commit.
 * The first commit takes the lease. Every commit checks it, and that no arrival is unread.
 */
export class Lease {
  state: RunState;
  held = false;
  /** Whether a commit that was to yield to a pause was refused for one. */
  metPause = false;
  /** Rises with each entry that changes `state` in place. */
  added = 0;
  readonly #rt: Runtime;
  readonly #run: RunRef;
  readonly #journal: Journal;
  readonly #lastHolder: string | null;
  readonly #isFirst: boolean;
  readonly #token = crypto.randomUUID();
  readonly #interrupt = new AbortController();
  #commits = 0;
  #pending: Pending[] = [];
  #renewal: ReturnType<typeof setInterval> | undefined;

  constructor(rt: Runtime, journal: Journal, state: RunState, lastHolder: string | null) {
    this.#rt = rt;
    this.#run = state.created;
    this.#journal = journal;
    this.#lastHolder = lastHolder;
    this.#isFirst = !state.begun && lastHolder === null;
    this.state = state;
  }

  /** Aborts when the run is cancelled or the lease is lost. */
  get interrupted(): AbortSignal {
    return this.#interrupt.signal;
  }

  get unsaved(): number {
    return this.#pending.length;
  }

  /** Whether what is unsaved could still be dropped, holds something up, or is a lot. */
  get isWorthSaving(): boolean {
    return (
      this.unsaved >= PAGE_ENTRIES || this.#pending.some(({ isFact, signals }) => !isFact || signals?.length)
    );
  }

  /** Adds something that happened. It is stored even if an arrival gets in first. */
  record(entry: NewEntry, extras?: Extras): void {
    this.#add({ entry: stamp(entry, this.#rt.now()), isFact: true, ...extras });
  }

  /** Adds a choice. If an arrival gets in first it is dropped, to be made again from the new state. */
  propose(entry: NewEntry, extras?: Extras): void {
    this.#add({ entry: stamp(entry, this.#rt.now()), isFact: false, ...extras });
  }

  /** Stores what was added. Unless that is "applied", the proposals are gone and `state` is new. */
  async commit({ unlessPaused = false } = {}): Promise<CommitResult> {
    const result = await this.#commit(
      [{ op: "set", key: keys.holder(this.#run.runId), value: this.#token }, ...this.#extend()],
      unlessPaused ? [{ is: "absent", key: keys.paused(this.#run.agent) }] : [],
    );
    if (result === "applied") this.#renewal ??= setInterval(() => void this.#renew(), RENEW_EVERY_MS);
    return result;
  }

  /** Takes the lease if that is still to do, since users' code runs only under it. False if `state` is new. */
  async hold(): Promise<boolean> {
    return this.held || (await this.commit()) === "applied";
  }

  /** Like `commit`, and lets go of the run. `changes` must say when it is next due. */
  release(changes: Change[]): Promise<CommitResult> {
    const { runId } = this.#run;
    return this.#commit([
      { op: "delete", key: keys.holder(runId) },
      { op: "delete", key: keys.lease(runId) },
      ...changes,
    ]);
  }

  /** After a compaction is stored: spares the next worker, and this one's memory, what it dropped. */
  async snapshot(): Promise<void> {
    const value = this.#journal.slim(asKept({ rt: this.#rt }));
    this.dropProposals();
    if (value.length > MAX_SNAPSHOT_CHARS) return;
    const changes: Change[] = [{ op: "set", key: keys.snapshot(this.#run.runId), value }];
    await patiently(this.#rt, () =>
      this.#rt.store.commit({ id: this.#nextCommitId(), checks: this.#ownership(), changes }),
    );
  }

  dropProposals(): void {
    this.#pending = this.#pending.filter((each) => each.isFact);
    this.state = fold([...this.#journal.entries, ...this.#pending.map((each) => each.entry)]);
  }

  /** Stops renewing. A lease that was not released runs out, and the run is taken over. */
  close(): void {
    clearInterval(this.#renewal);
  }

  #add(pending: Pending): void {
    apply(this.state, pending.entry);
    this.#pending.push(pending);
    this.added++;
  }

  #extend(): Change[] {
    const lease: Change = {
      op: "set",
      key: keys.lease(this.#run.runId),
      value: this.#token,
      ttlMs: LEASE_MS,
    };
    return [lease, dueAt(this.#run, this.#rt.now() + LEASE_MS)];
  }

  #ownership(): Check[] {
    const key = keys.holder(this.#run.runId);
    if (this.held) return [{ is: "equal", key, value: this.#token }];
    const unpaused: Check[] = this.state.cancelled
      ? []
      : [{ is: "absent", key: keys.paused(this.#run.agent) }];
    if (this.#lastHolder === null) return [{ is: "absent", key }, ...unpaused];
    return [
      ...unpaused,
      { is: "equal", key, value: this.#lastHolder },
      { is: "absent", key: keys.lease(this.#run.runId) },
    ];
  }

  #nextCommitId(): string {
    return `${this.#token}:${++this.#commits}`;
  }

  async #commit(changes: Change[], unpaused: Check[] = []): Promise<CommitResult> {
    const key = keys.journal(this.#run.runId);
    // A copy, since a call that is under way can end meanwhile.
    const pending = [...this.#pending];
    const entries = pending.map((each) => each.entry);
    const items = entries.map((entry) => JSON.stringify(entry));
    const append: Change[] = items.length > 0 ? [{ op: "append", key, items }] : [];
    const commit: Commit = {
      id: this.#nextCommitId(),
      checks: [
        ...this.#ownership(),
        ...unpaused,
        { is: "length", key, length: this.#journal.entries.length },
      ],
      changes: [...append, ...pending.flatMap((each) => each.changes ?? []), ...changes],
    };
    const result = await patiently(this.#rt, () => this.#rt.store.commit(commit));
    if (result !== "applied") {
      const arrivals = result === "conflict" ? await this.#readArrivals(unpaused.length > 0) : [];
      const unsaved = this.#pending.map((each) => each.entry);
      if (arrivals.length > 0 && arrivals.every((each) => isAside(this.state, each, unsaved)))
        return this.#absorb(arrivals, changes);
      this.dropProposals();
      return result;
    }
    const { runId, agent } = this.#run;
    if (this.#isFirst && !this.held) this.#rt.log("info", "A run started.", { runId, agent });
    logPause(this.#rt.log, this.#run, entries.at(-1));
    this.held = true;
    this.#journal.add(items, entries);
    this.#pending = this.#pending.slice(pending.length);
    const signals = pending.flatMap((each) => each.signals ?? []);
    if (signals.length > 0) await this.#rt.signal(signals);
    return result;
  }

  /** Spares a workflow with thousands of children, events or decisions from being folded anew for each. Only a park is dropped. */
  async #absorb(arrivals: Entry[], changes: Change[]): Promise<CommitResult> {
    for (const arrival of arrivals) apply(this.state, arrival);
    this.added += arrivals.length;
    if (this.#pending.at(-1)?.entry.type !== "run.parked") return this.#commit(changes);
    this.#pending.pop();
    return "conflict";
  }

  async #readArrivals(mayBePaused: boolean): Promise<Entry[]> {
    if (!this.held) throw new LeaseLost();
    const tail = await patiently(this.#rt, () =>
      readRun(this.#rt.store, this.#run.runId, this.#journal.entries.length),
    );
    if (tail.holder !== this.#token) throw new LeaseLost();
    if (mayBePaused && tail.length === this.#journal.entries.length) {
      this.metPause = true;
      return [];
    }
    // Refused, yet nothing is new: the store has lost entries, as in a failover. Its journal is the truth.
    if (tail.lines.length === 0) throw new LeaseLost();
    // Not an arrival, so this worker's own: the store applied the commit, and forgot so before it was resent.
    const entries = tail.lines.map(parseEntry);
    if (!entries.every(isArrival)) throw new LeaseLost();
    this.#journal.add(tail.lines, entries);
    return entries;
  }

  async #renew(): Promise<void> {
    const { store, log } = this.#rt;
    const { runId } = this.#run;
    try {
      const result = await store.commit({
        id: this.#nextCommitId(),
        checks: this.#ownership(),
        changes: this.#extend(),
      });
      if (result !== "applied") return this.#interrupt.abort(new Error("the worker lost its lease"));
      const { lines } = await readRun(store, runId, this.#journal.entries.length);
      if (lines.some((line) => parseEntry(line).type === "cancel.requested")) {
        this.#interrupt.abort(new Error("the run was cancelled"));
      }
    } catch (error) {
      log("warn", "Could not renew a lease.", { runId, agent: this.#run.agent, cause: describeError(error) });
    }
  }
}

/** Repeats a call to storage through a short outage. */
export async function patiently<T>(rt: Runtime, call: () => Promise<T>): Promise<T> {
  const giveUpAt = rt.now() + STORAGE_PATIENCE_MS;
  for (let failures = 1; ; failures++) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof StorageError) || rt.now() >= giveUpAt) throw error;
      await sleep(backoff(failures, 100, 2 * SECOND));
    }
  }
}
