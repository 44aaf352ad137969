/**
 * The port for live state. It knows nothing about runs: all rules stay with its callers.
 *
 * A key holds one kind of thing: a value (a counter reads as one), a list, a set that is ordered by
 * name, or a timetable that is ordered by time. Expiry follows the store's clock, not the caller's.
 */
export interface Store {
  /**
   * Applies every change or none. Sent again within `COMMIT_MEMORY_MS`, a commit that was applied
   * answers "applied" and changes nothing, so a caller that got no reply can safely repeat it.
   */
  commit(commit: Commit): Promise<CommitResult>;
  /** Reads from one moment, and sees every commit that has been answered. */
  read(query: ReadQuery): Promise<ReadResult>;
  /** Members of a set, greatest name first. `before` is exclusive. */
  members(key: string, page: { before?: string; limit: number }): Promise<string[]>;
  /** Members of a timetable whose time is at most `until`, earliest first. */
  due(key: string, until: number, limit: number): Promise<Scheduled[]>;
  close(): Promise<void>;
}

export const COMMIT_MEMORY_MS = 5 * 60_000;

export interface Commit {
  id: string;
  checks: Check[];
  changes: Change[];
}

export const newCommit = (changes: Change[], checks: Check[] = []): Commit => ({
  id: crypto.randomUUID(),
  checks,
  changes,
});

/** "conflict" means that a check failed, and wins over "over_limit". */
export type CommitResult = "applied" | "conflict" | "over_limit";

export type Check =
  | { is: "absent"; key: string }
  | { is: "equal"; key: string; value: string }
  /** A list that does not exist has length 0. */
  | { is: "length"; key: string; length: number };

export type Change =
  | { op: "set"; key: string; value: string; ttlMs?: number }
  /** Deletes a value or a list. */
  | { op: "delete"; key: string }
  | { op: "append"; key: string; items: string[] }
  /** Adds a safe integer to a counter. The commit is refused if the sum would be above `limit`. */
  | { op: "add"; key: string; amount: number; limit?: number; ttlMs: number }
  | { op: "insert"; key: string; member: string }
  | { op: "schedule"; key: string; member: string; at: number }
  /** Moves a member of a timetable only if it still stands at `from`. */
  | { op: "postpone"; key: string; member: string; from: number; to: number }
  /** Removes a member from a set or a timetable. */
  | { op: "remove"; key: string; member: string };

export interface ReadQuery {
  values?: string[];
  /** A limit of 0 reads the length alone. Fewer items may come if they are large, but one at least. */
  lists?: { key: string; from: number; limit: number }[];
}

export interface ReadResult {
  values: (string | null)[];
  lists: { length: number; items: string[] }[];
}

export interface Scheduled {
  member: string;
  at: number;
}

/** The store or the blob store could not be reached. A write may or may not have been applied. */
export class StorageError extends Error {
  override readonly name = "StorageError";
}
