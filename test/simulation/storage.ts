import { sqliteStore } from "../../node/sqlite-store.ts";
import { memoryBlobs } from "../../node/testing/memory-blobs.ts";
import { type Entry, isArrival } from "../../src/run/entries.ts";
import type { Blobs } from "../../src/storage/blobs.ts";
import { keys } from "../../src/storage/keys.ts";
import {
  type Change,
  COMMIT_MEMORY_MS,
  type Commit,
  type CommitResult,
  StorageError,
  type Store,
} from "../../src/storage/store.ts";
import type { Stored } from "./books.ts";
import { type Host, UNREACHABLE } from "./host.ts";
import type { World } from "./world.ts";

/** Changes a commit on its way to the store, to show that an assertion can fail. */
export type Sabotage = (commit: Commit) => Commit;

/** The real SQLite store and a blob store, across a faulty network. It books what is stored, and by whom. */
export class Storage {
  /** For the simulation's own looks, which take no time and never fail. */
  readonly store: Store;
  readonly blobs = memoryBlobs();
  onDue = (_at: number): void => {};
  onAppend = (_runId: string, _journal: Stored[]): void => {};
  readonly #world: World;
  readonly #sabotage: Sabotage;
  readonly #downUntil = { store: 0, blobs: 0 };
  readonly #appliedAt = new Map<string, number>();
  /** For each run, the tokens that have held its lease, in order. */
  readonly #holders = new Map<string, string[]>();

  constructor(world: World, sabotage: Sabotage = (commit) => commit) {
    this.#world = world;
    this.#sabotage = sabotage;
    this.store = sqliteStore(":memory:", { now: () => world.now });
  }

  seenFrom(host: Host): { store: Store; blobs: Blobs } {
    const send = <T>(place: "commit" | "read" | "blob", serve: () => Promise<T>): Promise<T> =>
      host.request(place, ({ fault }) => {
        const service = place === "blob" ? "blobs" : "store";
        if (fault?.kind === "outage") this.#downUntil[service] = this.#world.now + fault.ms;
        if (this.#world.now < this.#downUntil[service]) throw new StorageError(UNREACHABLE);
        return serve();
      });
    return {
      store: {
        commit: (commit) => send("commit", () => this.#commit(host, this.#sabotage(commit))),
        read: (query) => send("read", () => this.store.read(query)),
        members: (key, page) => send("read", () => this.store.members(key, page)),
        due: (key, until, limit) => send("read", () => this.store.due(key, until, limit)),
        close: async () => {},
      },
      blobs: {
        put: (key, bytes) => send("blob", () => this.blobs.put(key, bytes)),
        get: (key, range) => send("blob", () => this.blobs.get(key, range)),
        list: (folder) => send("blob", () => this.blobs.list(folder)),
        deleteFolder: (folder) => send("blob", () => this.blobs.deleteFolder(folder)),
        delete: (key) => send("blob", () => this.blobs.delete(key)),
      },
    };
  }

  async #commit(host: Host, commit: Commit): Promise<CommitResult> {
    const world = this.#world;
    const { id, changes } = commit;
    // A worker's commit ends with its own lease, and may create or tell other runs before that.
    const runId = runIn(changes.findLast(({ key }) => key.endsWith(":lease")) ?? changes.find(runIn));
    const [lease = null] = runId ? (await this.store.read({ values: [keys.lease(runId)] })).values : [];
    const result = await this.store.commit(commit);
    world.note(() => `${host.name} commits ${changes.map(({ op, key }) => `${op} ${key}`)}: ${result}`);
    if (result === "over_limit") world.reach("the day refuses a reservation");
    if (result === "conflict" && runId) this.#bookConflict(runId, tokenOf(commit), lease);
    if (result === "conflict" && this.#appliedAt.has(id)) world.reach("a resent commit has been forgotten");
    if (result !== "applied") return result;

    // A commit that is sent again in time is answered "applied", and changes nothing.
    if (world.now - (this.#appliedAt.get(id) ?? 0) < COMMIT_MEMORY_MS) return result;
    this.#appliedAt.set(id, world.now);
    for (const change of changes) {
      if (change.op === "schedule") this.onDue(change.at);
      if (change.op === "postpone") this.onDue(change.to);
      const changed = runIn(change);
      if (!changed) continue;
      if (change.op === "append" && change.key === keys.journal(changed))
        this.#bookEntries(changed, change.items, tokenOf(commit), changed === runId ? lease : null);
      if (change.op === "set" && change.key === keys.lease(changed)) this.#bookHolder(changed, change.value);
    }
    return result;
  }

  #bookHolder(runId: string, token: string): void {
    const holders = this.#holders.get(runId) ?? [];
    if (token !== holders.at(-1)) this.#holders.set(runId, [...holders, token]);
  }

  #wasReplaced(runId: string, token: string): boolean {
    return this.#holders.get(runId)?.slice(0, -1).includes(token) ?? false;
  }

  #bookConflict(runId: string, token: string, lease: string | null): void {
    if (this.#wasReplaced(runId, token)) this.#world.reach("a replaced worker tries to commit");
    else if (lease === token) this.#world.reach("an arrival gets in before a commit");
    else if (lease) this.#world.reach("a commit meets another's lease");
  }

  #bookEntries(runId: string, lines: string[], token: string, lease: string | null): void {
    const world = this.#world;
    const journal = world.books.journals.get(runId) ?? [];
    world.books.journals.set(runId, journal);
    const isAnothers = (lease !== null && lease !== token) || this.#wasReplaced(runId, token);
    for (const line of lines) {
      const entry = JSON.parse(line) as Entry;
      world.note(() => `    ${runId.slice(-6)} ${line}`);
      if (isAnothers && !isArrival(entry))
        world.violate("only the lease holder writes", `${token} wrote to ${runId}, which another had taken.`);
      journal.push({ entry, storedAt: world.now });
      this.onAppend(runId, journal);
    }
  }
}

/** A worker's commit ids are its lease's token and a number. */
const tokenOf = ({ id }: Commit): string => id.split(":")[0] ?? id;

const runIn = (change?: Change): string | undefined => /^run:(\w+)/.exec(change?.key ?? "")?.[1];
