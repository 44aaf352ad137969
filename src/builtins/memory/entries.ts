import { z } from "zod";
import { ToolError } from "../../calls/tool-error.ts";
import { marks } from "../../run/changes.ts";
import type { SharedStore } from "../../storage/scoped-store.ts";
import type { Change } from "../../storage/store.ts";
import { DAY } from "../../util/duration.ts";
import { shortDigest } from "../../util/hash.ts";

export const MAX_ENTRIES = 200;
/** Longer than an idempotent call is tried again. */
const RECEIPT_MS = 2 * DAY;
const MAX_CONFLICTS = 20;

const scope = z.object({ kind: z.enum(["agent", "thread", "context"]), key: z.string() });
export type Scope = z.infer<typeof scope>;

export const memoryEntry = z.object({
  id: z.string(),
  scope,
  name: z.string(),
  text: z.string(),
  origin: z.object({ runId: z.string(), at: z.string(), requester: z.unknown().optional() }),
  marks,
});
export type MemoryEntry = z.infer<typeof memoryEntry>;

/** An id starts with its scope's digest, so that a scope's entries lie side by side in one ordered set. */
const prefixOf = (within: Scope): string => `${shortDigest(within)}.`;
export const entryId = (within: Scope, name: string): string => prefixOf(within) + shortDigest(name);
export const ENTRY_ID = /^[0-9a-f]{32}\.[0-9a-f]{32}$/;

/** The entries of the memory called `memoryName`. */
export class Entries {
  readonly #store: SharedStore;
  readonly #root: string;

  constructor(store: SharedStore, memoryName: string) {
    this.#store = store;
    this.#root = `memory:${memoryName}`;
  }

  #key(kind: "entry" | "receipt" | "version", id: string): string {
    return `${this.#root}:${kind}:${id}`;
  }

  /** Of one scope, or of all. */
  async ids(within: Scope | undefined, limit = MAX_ENTRIES, cursor?: string): Promise<string[]> {
    const prefix = within ? prefixOf(within) : "";
    const ids = await this.#store.members(this.#root, { before: cursor ?? `${prefix}~`, limit });
    return ids.filter((id) => id.startsWith(prefix));
  }

  async read(ids: string[]): Promise<MemoryEntry[]> {
    if (ids.length === 0) return [];
    const { values } = await this.#store.read({ values: ids.map((id) => this.#key("entry", id)) });
    return values.flatMap((value) => (value === null ? [] : [memoryEntry.parse(JSON.parse(value))]));
  }

  async newestFirst(within: Scope): Promise<MemoryEntry[]> {
    const all = await this.read(await this.ids(within));
    return all.sort((a, b) => Date.parse(b.origin.at) - Date.parse(a.origin.at));
  }

  put(operationId: string, added: MemoryEntry, maxEntries: number): Promise<void> {
    return this.#once(operationId, added.scope, async () => {
      const ids = await this.ids(added.scope);
      if (ids.length >= maxEntries && !ids.includes(added.id))
        throw new ToolError(`The memory is full, at ${maxEntries} entries. Forget or replace one.`);
      return [
        { op: "set", key: this.#key("entry", added.id), value: JSON.stringify(added) },
        { op: "insert", key: this.#root, member: added.id },
      ];
    });
  }

  forget(operationId: string, within: Scope, name: string): Promise<void> {
    return this.#once(operationId, within, async () => {
      const id = entryId(within, name);
      const [found] = await this.read([id]);
      if (!found) throw new ToolError(`Nothing is remembered as ${JSON.stringify(name)}.`);
      return this.#removal(id);
    });
  }

  async delete(ids: string[]): Promise<void> {
    const changes = ids.flatMap((id) => this.#removal(id));
    if (changes.length > 0) await this.#store.commit({ id: crypto.randomUUID(), checks: [], changes });
  }

  #removal(id: string): Change[] {
    return [
      { op: "delete", key: this.#key("entry", id) },
      { op: "remove", key: this.#root, member: id },
    ];
  }

  /**
   * The receipt keeps a call that is tried again from undoing what came after its first try. The
   * version makes the runs of one scope take turns, so that together they stay within its limit.
   */
  async #once(operationId: string, within: Scope, plan: () => Promise<Change[]>): Promise<void> {
    const [receipt, version] = [this.#key("receipt", operationId), this.#key("version", prefixOf(within))];
    for (let tries = 0; tries < MAX_CONFLICTS; tries++) {
      const [done, seen] = (await this.#store.read({ values: [receipt, version] })).values;
      if (done) return;
      const result = await this.#store.commit({
        id: crypto.randomUUID(),
        checks: [seen ? { is: "equal", key: version, value: seen } : { is: "absent", key: version }],
        changes: [
          ...(await plan()),
          { op: "set", key: receipt, value: "done", ttlMs: RECEIPT_MS },
          { op: "set", key: version, value: operationId, ttlMs: RECEIPT_MS },
        ],
      });
      if (result === "applied") return;
    }
    throw new ToolError("Other runs keep changing this memory.", { retryAfter: "1s" });
  }
}
