import { chmodSync, mkdirSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { SetupError } from "../src/definitions/setup-error.ts";
import {
  type Change,
  type Check,
  COMMIT_MEMORY_MS,
  type Commit,
  type CommitResult,
  StorageError,
  type Store,
} from "../src/storage/store.ts";

const IN_MEMORY = ":memory:";
const SQLITE_BUSY = 5;
const PURGE_EVERY_MS = 1000;

const SCHEMA_VERSION = 1;
const SCHEMA = `
  CREATE TABLE keys (key TEXT PRIMARY KEY, expires_at REAL, value TEXT NOT NULL) STRICT;
  CREATE INDEX keys_by_expiry ON keys (expires_at) WHERE expires_at IS NOT NULL;

  CREATE TABLE items (
    key TEXT NOT NULL, position INTEGER NOT NULL, item TEXT NOT NULL, PRIMARY KEY (key, position)
  ) STRICT;

  -- Holds timetables, and sets, whose members have no time.
  CREATE TABLE members (key TEXT, member TEXT, at REAL, PRIMARY KEY (key, member)) STRICT, WITHOUT ROWID;
  CREATE INDEX members_by_time ON members (key, at) WHERE at IS NOT NULL;

  PRAGMA user_version = ${SCHEMA_VERSION};
`;

interface Waiting {
  commit: Commit;
  resolve(result: CommitResult): void;
  reject(error: unknown): void;
}

/** A store in one SQLite file, which it keeps to itself until it is closed, or in `":memory:"`. */
export function sqliteStore(path: string, options: { now?: () => number } = {}): Store {
  const now = options.now ?? (() => Date.now());
  const db = open(path);
  const tables = prepareTables(db);
  const waiting: Waiting[] = [];
  /** When each commit is forgotten, earliest first. Only this process can send one again. */
  const applied = new Map<string, number>();
  let purgedAt = Number.NEGATIVE_INFINITY;

  function purge(time: number): void {
    for (const [id, until] of applied) {
      if (until > time) break;
      applied.delete(id);
    }
    tables.purge(time);
    purgedAt = time;
  }

  /** All commits of one turn of the event loop share a transaction, and so one wait for the disk. */
  function flush(): void {
    const batch = waiting.splice(0);
    if (batch.length === 0) return;
    const fresh = batch.filter(({ commit }) => !applied.has(commit.id));
    try {
      const answers = transaction(db, () => {
        const time = now();
        if (Math.abs(time - purgedAt) >= PURGE_EVERY_MS) purge(time);
        return batch.map((entry) => stage(entry, time));
      });
      for (const answer of answers) answer();
    } catch (error) {
      for (const { commit } of fresh) applied.delete(commit.id);
      for (const { reject } of batch) reject(failure(error));
    }
  }

  /** Returns the answer, to be given once the transaction is on disk. */
  function stage({ commit, resolve, reject }: Waiting, time: number): () => void {
    if ((applied.get(commit.id) ?? time) > time) return () => resolve("applied");
    tables.savepoint();
    try {
      const result = applyCommit(tables, commit, time);
      if (result === "applied") applied.set(commit.id, time + COMMIT_MEMORY_MS);
      if (result === "over_limit") db.exec("ROLLBACK TO one_commit");
      tables.release();
      return () => resolve(result);
    } catch (error) {
      // A full disk ends the whole transaction, and takes the rest of the batch with it.
      if (!db.isTransaction) throw error;
      db.exec("ROLLBACK TO one_commit; RELEASE one_commit");
      return () => reject(failure(error));
    }
  }

  return {
    commit: (commit) =>
      new Promise((resolve, reject) => {
        if (waiting.push({ commit, resolve, reject }) === 1) setImmediate(flush);
      }),
    read: ({ values = [], lists = [] }) =>
      reading(() => {
        const time = now();
        return {
          values: values.map((key) => tables.value(key, time)),
          lists: lists.map(({ key, from, limit }) => ({
            length: tables.length(key),
            items: tables.items(key, from, from + limit),
          })),
        };
      }),
    members: (key, { before, limit }) => reading(() => tables.members(key, before, limit)),
    due: (key, until, limit) => reading(() => tables.due(key, until, limit)),
    async close() {
      flush();
      if (db.isOpen) db.close();
    },
  };
}

/** Leaves the changes before an `add` in place when it answers "over_limit": the caller rolls back. */
function applyCommit(tables: Tables, { checks, changes }: Commit, now: number): CommitResult {
  if (!checks.every((check) => holds(tables, check, now))) return "conflict";
  for (const change of changes) {
    if (change.op === "add") {
      const sum = addToCounter(tables.value(change.key, now), change.amount);
      if (change.limit !== undefined && sum > finite(change.limit)) return "over_limit";
      tables.set(change.key, String(sum), expiry(now, change.ttlMs));
    } else {
      applyChange(tables, change, now);
    }
  }
  return "applied";
}

function holds(tables: Tables, check: Check, now: number): boolean {
  switch (check.is) {
    case "absent":
      return !tables.exists(check.key, now);
    case "equal":
      return tables.value(check.key, now) === check.value;
    case "length":
      return tables.length(check.key) === check.length;
  }
}

function applyChange(tables: Tables, change: Exclude<Change, { op: "add" }>, now: number): unknown {
  const { key } = change;
  switch (change.op) {
    case "set":
      return tables.set(key, change.value, change.ttlMs === undefined ? null : expiry(now, change.ttlMs));
    case "delete":
      return tables.delete(key);
    case "append":
      return tables.append(key, change.items);
    case "insert":
      return tables.place(key, change.member, null);
    case "schedule":
      return tables.place(key, change.member, finite(change.at));
    case "postpone":
      return tables.move(key, change.member, finite(change.from), finite(change.to));
    case "remove":
      return tables.remove(key, change.member);
    default:
      return change satisfies never;
  }
}

function addToCounter(stored: string | null, amount: number): number {
  const count = Number(stored);
  const isCounter = stored === null || String(count) === stored;
  if (isCounter && [count, amount, count + amount].every(Number.isSafeInteger)) return count + amount;
  throw new RangeError("a counter holds safe integers only");
}

function expiry(now: number, ttlMs: number): number {
  return now + Math.max(1, finite(ttlMs));
}

/** SQLite would store NaN as NULL, which here means "never". */
function finite(number: number): number {
  if (Number.isFinite(number)) return number;
  throw new RangeError(`${number} is not a finite number`);
}

type Tables = ReturnType<typeof prepareTables>;

function prepareTables(db: DatabaseSync) {
  const sql = (source: string) => db.prepare(source);
  // Strings are selected as bytes, since node:sqlite cuts text off at a NUL.
  const text = (bytes: unknown) => decoder.decode(bytes as Uint8Array);
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

  const liveKey = "FROM keys WHERE key = :key AND (expires_at IS NULL OR expires_at > :now)";
  const selectValue = sql(`SELECT CAST(value AS BLOB) AS value ${liveKey}`);
  const selectAnyKind = sql(`SELECT 1 ${liveKey}
    UNION ALL SELECT 1 FROM items WHERE key = :key UNION ALL SELECT 1 FROM members WHERE key = :key LIMIT 1`);
  const replaceValue = sql("REPLACE INTO keys (key, value, expires_at) VALUES (?, ?, ?)");
  const deletions = ["keys", "items", "members"].map((table) => sql(`DELETE FROM ${table} WHERE key = ?`));
  const deleteExpired = sql("DELETE FROM keys WHERE expires_at <= ?");

  const selectLength = sql(
    "SELECT position + 1 AS length FROM items WHERE key = ? ORDER BY position DESC LIMIT 1",
  );
  const selectItems = sql(`SELECT CAST(item AS BLOB) AS item FROM items
    WHERE key = ? AND position >= ? AND position < ? ORDER BY position`);
  const insertItem = sql("INSERT INTO items (key, position, item) VALUES (?, ?, ?)");
  const length = (key: string) => Number(selectLength.get(key)?.length ?? 0);

  const membersOfKey = "SELECT CAST(member AS BLOB) AS name, at FROM members WHERE key = ?";
  const selectGreatest = sql(`${membersOfKey} ORDER BY member DESC LIMIT ?`);
  const selectBefore = sql(`${membersOfKey} AND member < ? ORDER BY member DESC LIMIT ?`);
  const selectDue = sql(`${membersOfKey} AND at <= ? ORDER BY at, member LIMIT ?`);
  const replaceMember = sql("REPLACE INTO members (key, member, at) VALUES (?, ?, ?)");
  const moveMember = sql("UPDATE members SET at = ? WHERE key = ? AND member = ? AND at = ?");
  const deleteMember = sql("DELETE FROM members WHERE key = ? AND member = ?");

  const [savepoint, release] = [sql("SAVEPOINT one_commit"), sql("RELEASE one_commit")];

  return {
    value(key: string, now: number) {
      const row = selectValue.get({ key, now });
      return row ? text(row.value) : null;
    },
    exists: (key: string, now: number) => selectAnyKind.get({ key, now }) !== undefined,
    set: (key: string, value: string, expiresAt: number | null) => replaceValue.run(key, value, expiresAt),
    delete(key: string) {
      deletions.some((deletion) => deletion.run(key).changes > 0);
    },
    purge: (now: number) => deleteExpired.run(now),

    length,
    items: (key: string, from: number, to: number) =>
      selectItems.all(key, from, to).map((row) => text(row.item)),
    append(key: string, items: string[]) {
      let position = length(key);
      for (const item of items) insertItem.run(key, position++, item);
    },

    members(key: string, before: string | undefined, limit: number) {
      const rows =
        before === undefined ? selectGreatest.all(key, limit) : selectBefore.all(key, before, limit);
      return rows.map((row) => text(row.name));
    },
    due: (key: string, until: number, limit: number) =>
      selectDue.all(key, until, limit).map((row) => ({ member: text(row.name), at: Number(row.at) })),
    place: (key: string, member: string, at: number | null) => replaceMember.run(key, member, at),
    move: (key: string, member: string, from: number, to: number) => moveMember.run(to, key, member, from),
    remove: (key: string, member: string) => deleteMember.run(key, member),

    savepoint: () => savepoint.run(),
    release: () => release.run(),
  };
}

function open(path: string): DatabaseSync {
  const folder = dirname(resolve(path));
  let db: DatabaseSync | undefined;
  try {
    if (path !== IN_MEMORY) mkdirSync(folder, { recursive: true, mode: 0o700 });
    db = new DatabaseSync(path);
    // By name, because closing any descriptor of the file would drop this process's lock on it.
    if (path !== IN_MEMORY) chmodSync(path, 0o600);
    lockAndMigrate(db, folder);
    return db;
  } catch (error) {
    db?.close();
    if (error instanceof SetupError) throw error;
    const { errcode, message } = error as Error & { errcode?: number };
    throw new SetupError(
      errcode === SQLITE_BUSY
        ? `Another Belay app is using the data in ${folder}. Stop it, or set BELAY_DATA_DIR to another folder.`
        : `Can't open the data in ${folder} (${message}). Repair it, or set BELAY_DATA_DIR to another folder.`,
      { cause: error },
    );
  }
}

function lockAndMigrate(db: DatabaseSync, folder: string): void {
  // The lock is the operating system's, so it goes with the process, however that ends.
  db.exec("PRAGMA locking_mode = EXCLUSIVE");
  // On macOS only `fullfsync` reaches past the drive's cache.
  db.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON");
  db.exec("PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 8000; PRAGMA cache_size = -32000");
  transaction(db, () => {
    const version = Number(db.prepare("PRAGMA user_version").get()?.user_version);
    if (version === 0) db.exec(SCHEMA);
    if (version > SCHEMA_VERSION) {
      throw new SetupError(
        `The data in ${folder} was written by a newer Belay (schema ${version}; this one knows ${SCHEMA_VERSION}). Upgrade Belay, or set BELAY_DATA_DIR to another folder.`,
      );
    }
  });
}

function transaction<T>(db: DatabaseSync, work: () => T): T {
  db.exec("BEGIN EXCLUSIVE");
  try {
    const result = work();
    db.exec("COMMIT");
    return result;
  } finally {
    if (db.isTransaction) db.exec("ROLLBACK");
  }
}

async function reading<T>(read: () => T): Promise<T> {
  try {
    return read();
  } catch (error) {
    throw failure(error);
  }
}

function failure(error: unknown): StorageError {
  return new StorageError(`SQLite failed: ${(error as Error).message}`, { cause: error });
}
