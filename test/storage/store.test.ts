import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { inspect } from "node:util";
import * as fc from "fast-check";
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { redisTcpStore } from "../../node/redis-tcp.ts";
import { sqliteStore } from "../../node/sqlite-store.ts";
import { SetupError } from "../../src/definitions/setup-error.ts";
import { COMMIT_MEMORY_MS, StorageError } from "../../src/storage/store.ts";
import { upstashStore } from "../../src/storage/upstash.ts";
import { available, startRedis } from "../support/services.ts";
import { startUpstashBridge } from "../support/upstash-bridge.ts";

const HOUR = 3_600_000;
const MAX = Number.MAX_SAFE_INTEGER;

const commit = (store, changes, checks = [], id = randomUUID()) => store.commit({ id, checks, changes });
const set = (key, value, ttlMs?) => ({ op: "set", key, value, ttlMs });
const add = (key, amount, limit?) => ({ op: "add", key, amount, limit, ttlMs: HOUR });
const append = (key, ...items) => ({ op: "append", key, items });
const values = async (store, ...keys) => (await store.read({ values: keys })).values;
const list = async (store, key, from = 0, limit = MAX) =>
  (await store.read({ lists: [{ key, from, limit }] })).lists[0];

function closing(store) {
  onTestFinished(() => store.close());
  return store;
}

function contract(open) {
  it("gives strings back byte for byte", async () => {
    const store = open();
    const texts = ["123", "OK", "null", "", "1e3", '{"a": 1}', "🧗 é", "a\0b", "\uFEFFbom", "\r\n", "T0s="];
    const names = texts.map((text) => `key:${text}`);
    await commit(store, [
      ...texts.map((text, n) => set(names[n], text)),
      append("list", ...texts),
      ...texts.map((member) => ({ op: "insert", key: "set", member })),
      ...texts.map((member, at) => ({ op: "schedule", key: "table", member, at })),
    ]);
    const byBytes = (a, b) => Buffer.compare(Buffer.from(b), Buffer.from(a));
    expect(await values(store, "missing", ...names)).toEqual([null, ...texts]);
    expect((await list(store, "list")).items).toEqual(texts);
    expect(await store.members("set", { limit: 99 })).toEqual(texts.toSorted(byBytes));
    expect(await store.due("table", 99, 99)).toEqual(texts.map((member, at) => ({ member, at })));
    const checks = texts.map((value, n) => ({ is: "equal", key: names[n], value }));
    expect(await commit(store, [], checks)).toBe("applied");
  });

  it("answers an empty read", async () => {
    expect(await open().read({})).toEqual({ values: [], lists: [] });
  });

  it("changes nothing when it refuses, and lets a conflict win over a limit", async () => {
    const store = open();
    const changes = [set("a", "1"), append("list", "x"), add("spent", 6, 10), add("spent", 6, 10)];
    expect(await commit(store, changes)).toBe("over_limit");
    expect(await commit(store, changes, [{ is: "length", key: "list", length: 1 }])).toBe("conflict");
    expect(await values(store, "a", "spent")).toEqual([null, null]);
    expect(await list(store, "list")).toEqual({ length: 0, items: [] });
  });

  it.each([
    ["an add to a text", [set("text", "007"), add("text", 1)]],
    ["a fractional amount", [add("n", 0.5)]],
    ["a sum that is no safe integer", [add("n", MAX), add("n", 1)]],
    ["a limit of NaN", [add("n", 1, Number.NaN)]],
    ["a lifetime of NaN", [set("b", "1", Number.NaN)]],
    ["a time of NaN", [{ op: "schedule", key: "table", member: "m", at: Number.NaN }]],
  ])("rejects a whole commit with %s, and spares the one beside it", async (_, bad) => {
    const store = open();
    const [rejected, beside] = [commit(store, [set("a", "1"), ...bad]), commit(store, [set("beside", "1")])];
    await expect(rejected).rejects.toThrow(StorageError);
    expect(await beside).toBe("applied");
    expect(await values(store, "a", "beside")).toEqual([null, "1"]);
  });

  it("applies a repeated commit once, and judges a refused one afresh", async () => {
    const store = open();
    const send = () => commit(store, [append("list", "x")], [{ is: "equal", key: "a", value: "1" }], "id");
    expect(await send()).toBe("conflict");
    await commit(store, [set("a", "1")]);
    expect(await Promise.all([send(), send()])).toEqual(["applied", "applied"]);
    await commit(store, [set("a", "2")]);
    expect(await send()).toBe("applied");
    expect((await list(store, "list")).items).toEqual(["x"]);
  });

  it("keeps counters and times exact up to 2^53", async () => {
    const store = open();
    await commit(store, [add("n", MAX - 1), { op: "schedule", key: "table", member: "m", at: MAX - 1 }]);
    expect(await commit(store, [add("n", 1, MAX - 1)])).toBe("over_limit");
    await commit(store, [
      add("n", 1, MAX),
      { op: "postpone", key: "table", member: "m", from: MAX - 1, to: MAX },
    ]);
    expect(await values(store, "n")).toEqual([String(MAX)]);
    expect(await store.due("table", MAX - 1, 1)).toEqual([]);
    expect(await store.due("table", MAX, 1)).toEqual([{ member: "m", at: MAX }]);
  });

  it("takes 20,000 items and a 2 MB value in one commit", async () => {
    const store = open();
    const items = Array.from({ length: 20_000 }, (_, n) => `item ${n}`);
    const large = "é".repeat(1_000_000);
    await commit(store, [append("list", ...items), set("large", large)]);
    expect(await list(store, "list")).toEqual({ length: items.length, items });
    expect(await values(store, "large")).toEqual([large]);
  });

  it("expires values and counters, by the lifetime given last", async () => {
    const store = open();
    await commit(store, [
      set("kept", "1", 20),
      set("kept", "2"),
      { ...add("renewed", 1), ttlMs: 20 },
      add("renewed", 1),
      { ...add("spent", 10), ttlMs: 20 },
      set("lease", "token", 20.5),
    ]);
    await expect.poll(() => values(store, "lease", "spent"), { timeout: 10_000 }).toEqual([null, null]);
    expect(await values(store, "kept", "renewed")).toEqual(["2", "2"]);
    expect(await commit(store, [add("spent", 10, 10)], [{ is: "absent", key: "lease" }])).toBe("applied");
  });

  it("holds a limit under 100 commits at once", async () => {
    const store = open();
    const spend = () => commit(store, [append("list", "x"), add("spent", 3, 100)]);
    const results = await Promise.all(Array.from({ length: 100 }, spend));
    expect(results.filter((result) => result === "applied")).toHaveLength(33);
    expect(await values(store, "spent")).toEqual(["99"]);
    expect((await list(store, "list")).length).toBe(33);
  });

  it("gives a key to one of many who race for it", async () => {
    const store = open();
    const take = (_, n) => commit(store, [set("lease", String(n))], [{ is: "absent", key: "lease" }]);
    const results = await Promise.all(Array.from({ length: 30 }, take));
    expect(results.filter((result) => result === "applied")).toHaveLength(1);
    expect(await values(store, "lease")).toEqual([String(results.indexOf("applied"))]);
  });

  it("agrees with a simple model on random commits", async () => {
    const agrees = fc.asyncProperty(randomCommits(), randomPage(), async (commits, page) => {
      const store = open();
      const model = modelStore();
      for (const next of commits) expect(await store.commit(next)).toBe(model.commit(next));
      const { from, limit, before, until } = page;
      const query = { values: ["v1", "v2"], lists: ["l1", "l2"].map((key) => ({ key, from, limit })) };
      expect(await store.read(query)).toEqual(model.read(query));
      expect(await store.members("set", page)).toEqual(model.members("set", before, limit));
      expect(await store.due("table", until, limit)).toEqual(model.due("table", until, limit));
    });
    await fc.assert(agrees, { seed: 20_260_101, numRuns: 50 });
  });
}

/** Few keys and small numbers, so that checks often hold and changes often meet. */
function randomCommits() {
  const one = fc.constantFrom;
  const [valueKey, listKey, member] = [one("v1", "v2"), one("l1", "l2"), one("a", "ab", "b", "B")];
  const small = fc.nat(3);
  const value = small.map(String);
  const limit = fc.option(fc.nat(6), { nil: undefined });
  const check = fc.oneof(
    fc.record({ is: one("absent"), key: one("v1", "l1", "set") }),
    fc.record({ is: one("equal"), key: valueKey, value }),
    fc.record({ is: one("length"), key: listKey, length: small }),
  );
  const change = fc.oneof(
    fc.record({ op: one("set"), key: valueKey, value }),
    fc.record({ op: one("delete"), key: fc.oneof(valueKey, listKey) }),
    fc.record({ op: one("append"), key: listKey, items: fc.array(fc.string(), { maxLength: 3 }) }),
    fc.record({ op: one("add"), key: valueKey, amount: one(-2, 0, 1, 3), limit, ttlMs: one(HOUR) }),
    fc.record({ op: one("insert"), key: one("set"), member }),
    fc.record({ op: one("schedule"), key: one("table"), member, at: small }),
    fc.record({ op: one("postpone"), key: one("table"), member, from: small, to: small }),
    fc.record({ op: one("remove"), key: one("set", "table"), member }),
  );
  const next = fc.record({
    id: fc.integer({ min: 0, max: 30 }).map(String),
    checks: fc.array(check, { maxLength: 1 }),
    changes: fc.array(change, { maxLength: 8 }),
  });
  return fc.array(next, { minLength: 6, maxLength: 14 });
}

function randomPage() {
  const before = fc.constantFrom(undefined, "", "ab", "b");
  return fc.record({ from: fc.nat(2), limit: fc.nat(4), before, until: fc.nat(4) });
}

function modelStore() {
  let data = {};
  const applied = new Set();
  const isEmpty = (held) => held === undefined || held.length === 0 || held.size === 0;
  const holds = ({ is, key, value, length }) =>
    ({ absent: isEmpty(data[key]), equal: data[key] === value, length: (data[key] ?? []).length === length })[
      is
    ];
  return {
    commit({ id, checks, changes }) {
      if (applied.has(id)) return "applied";
      if (!checks.every(holds)) return "conflict";
      const next = structuredClone(data);
      for (const { op, key, member, ...change } of changes) {
        if (op === "set") next[key] = change.value;
        if (op === "delete") delete next[key];
        if (op === "append") next[key] = [...(next[key] ?? []), ...change.items];
        if (op === "add") next[key] = String(Number(next[key] ?? 0) + change.amount);
        if (op === "add" && Number(next[key]) > (change.limit ?? MAX)) return "over_limit";
        if (op === "insert" || op === "schedule") next[key] = new Map(next[key]).set(member, change.at);
        if (op === "postpone" && next[key]?.get(member) === change.from) next[key].set(member, change.to);
        if (op === "remove") next[key]?.delete(member);
      }
      data = next;
      applied.add(id);
      return "applied";
    },
    read: (query) => ({
      values: query.values.map((key) => data[key] ?? null),
      lists: query.lists.map(({ key, from, limit }) => ({
        length: (data[key] ?? []).length,
        items: (data[key] ?? []).slice(from, from + limit),
      })),
    }),
    members: (key, before, limit) =>
      [...(data[key]?.keys() ?? [])]
        .filter((member) => before === undefined || member < before)
        .sort()
        .reverse()
        .slice(0, limit),
    due: (key, until, limit) =>
      [...(data[key] ?? [])]
        .map(([member, at]) => ({ member, at }))
        .filter(({ at }) => at <= until)
        .sort((a, b) => a.at - b.at || (a.member < b.member ? -1 : 1))
        .slice(0, limit),
  };
}

describe("SQLite in memory", () => {
  contract(() => closing(sqliteStore(":memory:")));

  it("follows the clock it is given, for keys and for commit ids", async () => {
    let now = 0;
    const store = closing(sqliteStore(":memory:", { now: () => now }));
    const send = () => commit(store, [append("list", "x"), set("a", "1", 1000)], [], "id");
    await send();
    now = 999;
    expect(await values(store, "a")).toEqual(["1"]);
    now = COMMIT_MEMORY_MS - 1;
    await send();
    expect(await values(store, "a")).toEqual([null]);
    now = COMMIT_MEMORY_MS;
    await send();
    expect((await list(store, "list")).length).toBe(2);
  });
});

describe("SQLite on disk", () => {
  const folder = mkdtempSync(join(tmpdir(), "belay-sqlite-"));
  const newPath = () => join(folder, randomUUID(), "belay.db");
  afterAll(() => rmSync(folder, { recursive: true }));

  /** Another process, which tries to open the file and commit, says how that went, and stays. */
  async function otherProcess(path) {
    const script = `
      import { sqliteStore } from ${JSON.stringify(new URL("../../node/sqlite-store.ts", import.meta.url))};
      try {
        globalThis.store = sqliteStore(process.argv[1]);
        console.log(await store.commit({ id: "id", checks: [], changes: [{ op: "set", key: "a", value: "1" }] }));
      } catch (error) {
        console.log(error.name);
      }
      process.stdin.resume();`;
    const child = spawn(process.execPath, ["--input-type=module", "--eval", script, path]);
    onTestFinished(() => void child.kill("SIGKILL"));
    return { child, said: String(await once(child.stdout, "data")).trim() };
  }

  contract(() => closing(sqliteStore(newPath())));

  it("refuses a second process, and keeps the data but not the lock after SIGKILL", async () => {
    const path = newPath();
    const { child, said } = await otherProcess(path);
    expect(said).toBe("applied");
    expect(() => sqliteStore(path)).toThrow(`using the data in ${dirname(path)}. Stop it`);
    child.kill("SIGKILL");
    await once(child, "exit");
    const store = closing(sqliteStore(path));
    expect(await values(store, "a")).toEqual(["1"]);
  });

  it("refuses a second open, and still holds its lock afterwards", async () => {
    const path = newPath();
    await sqliteStore(path).close();
    closing(sqliteStore(path));
    expect(() => sqliteStore(path)).toThrow(SetupError);
    expect((await otherProcess(path)).said).toBe("SetupError");
  });

  it("refuses a newer schema, and a file that is no database", async () => {
    const path = newPath();
    await sqliteStore(path).close();
    const db = new DatabaseSync(path);
    db.exec("PRAGMA user_version = 99");
    db.close();
    expect(() => sqliteStore(path)).toThrow(/newer Belay/);
    writeFileSync(path, "not a database".repeat(100));
    expect(() => sqliteStore(path)).toThrow(SetupError);
  });

  it("writes the commits of one turn to disk together", async () => {
    const path = newPath();
    const store = closing(sqliteStore(path));
    const logSize = () => statSync(`${path}-wal`).size;
    const start = logSize();
    await commit(store, [add("n", 1)]);
    const one = logSize() - start;
    await Promise.all(Array.from({ length: 20 }, () => commit(store, [add("n", 1)])));
    expect(logSize() - start).toBeLessThan(4 * one);
  });

  it("deletes what has expired from the file", async () => {
    const path = newPath();
    let now = 0;
    const store = sqliteStore(path, { now: () => now });
    await commit(store, [set("old", "1", 1000), add("counter", 1), set("kept", "1")]);
    now = HOUR;
    await commit(store, [], [], "last");
    await store.close();
    const db = closing(new DatabaseSync(path));
    const rows = db.prepare("SELECT key FROM keys").all();
    expect(rows.map((row) => row.key)).toEqual(["kept"]);
  });

  it("finishes waiting commits when it closes, and fails later calls", async () => {
    const store = sqliteStore(newPath());
    const waiting = commit(store, [set("a", "1")]);
    await store.close();
    expect(await waiting).toBe("applied");
    await expect(commit(store, [])).rejects.toThrow(StorageError);
    await expect(values(store, "a")).rejects.toThrow(StorageError);
  });

  it("keeps its files from other users", () => {
    const path = newPath();
    closing(sqliteStore(path));
    expect([dirname(path), path, `${path}-wal`].map((name) => statSync(name).mode & 0o077)).toEqual([
      0, 0, 0,
    ]);
  });
});

/** Stands between a store and its server, and can keep back the next request or lose the next reply. */
async function faultyLink(target) {
  const url = new URL(target);
  const port = Number(url.port);
  const link = { url: "", holdRequest: false, loseReply: false, deliverHeld: async () => {} };
  const sockets = [];
  const server = createServer((near) => {
    const far = connect(port, "127.0.0.1");
    sockets.push(near, far);
    for (const socket of [near, far]) socket.on("error", () => {});
    near.on("data", (bytes) => {
      if (!link.holdRequest) return void far.write(bytes);
      link.holdRequest = false;
      link.deliverHeld = async () => {
        far.write(bytes);
        await once(far, "data");
      };
    });
    far.on("data", (bytes) => {
      if (!link.loseReply) return void near.write(bytes);
      link.loseReply = false;
      near.destroy();
    });
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  url.port = String(server.address().port);
  link.url = url.href;
  return link;
}

/** Everything a logger could print of a call's failure. */
async function failureOf(call) {
  const error = await call.catch((thrown) => thrown);
  expect(error).toBeInstanceOf(StorageError);
  return inspect(error, { depth: null });
}

describe.skipIf(!available("redis-server"))("Redis", () => {
  let redis;
  let bridge;
  beforeAll(async () => {
    redis = await startRedis({ durable: true });
    bridge = await startUpstashBridge(redis.url);
  });
  afterAll(async () => {
    await bridge?.stop();
    await redis?.stop();
  });

  const fresh = () => ({ prefix: `${randomUUID()}:` });
  const overRest = (options?) =>
    upstashStore({ url: bridge.url, token: bridge.token, ...fresh(), ...options });
  const overTcp = (options?) => closing(redisTcpStore({ url: redis.url, ...fresh(), ...options }));

  describe.each([
    ["over Upstash's REST API", overRest, () => bridge.url],
    ["over TCP", overTcp, () => redis.url],
  ])("%s", (_, open, serverUrl) => {
    contract(open);

    it("keeps prefixes apart", async () => {
      const [one, other] = [open(), open()];
      await commit(one, [set("a", "1")], [], "id");
      await commit(other, [set("b", "2")], [], "id");
      expect(await values(other, "a", "b")).toEqual([null, "2"]);
    });

    it("writes nothing when a key is of the wrong kind", async () => {
      const store = open();
      await commit(store, [set("text", "1")]);
      await expect(commit(store, [set("a", "1"), append("text", "x")])).rejects.toThrow(/another kind/);
      expect(await values(store, "a")).toEqual([null]);
    });

    it("applies a commit once when its reply is lost", async () => {
      const link = await faultyLink(serverUrl());
      const store = open({ url: link.url });
      await values(store, "n");
      link.loseReply = true;
      expect(await commit(store, [add("n", 1)], [{ is: "absent", key: "n" }])).toBe("applied");
      expect(link.loseReply).toBe(false);
      expect(await values(store, "n")).toEqual(["1"]);
    });

    it("does not apply a delayed try of a commit that it has since refused", async () => {
      const link = await faultyLink(serverUrl());
      const store = open({ url: link.url, timeoutMs: 500 });
      await commit(store, [set("lease", "taken")]);
      link.holdRequest = true;
      expect(await commit(store, [set("a", "1")], [{ is: "absent", key: "lease" }])).toBe("conflict");
      await commit(store, [{ op: "delete", key: "lease" }]);
      await link.deliverHeld();
      expect(await values(store, "a")).toEqual([null]);
    });

    it("gives up on a server that accepts and then hangs", async () => {
      const server = createServer((socket) => socket.on("error", () => {}).resume()).listen(0, "127.0.0.1");
      onTestFinished(() => void server.close());
      await once(server, "listening");
      const url = Object.assign(new URL(serverUrl()), { port: server.address().port }).href;
      expect(await failureOf(values(open({ url, timeoutMs: 50 }), "a"))).toMatch(/in time|timeout/);
    });

    it("fails while Redis is down, and then carries on without what failed", async () => {
      const store = open();
      await commit(store, [append("list", "before")]);
      await redis.halt();
      try {
        const calls = Array.from({ length: 20 }, () => failureOf(commit(store, [append("list", "during")])));
        expect((await Promise.all(calls)).join()).not.toContain("during");
      } finally {
        await redis.resume();
      }
      // The bridge has a connection of its own to get back.
      await vi.waitFor(() => values(overRest(), "a"), { timeout: 10_000 });
      await commit(store, [append("list", "after")]);
      expect((await list(store, "list")).items).toEqual(["before", "after"]);
    });
  });

  it("makes one request to Upstash for each call, always through the script", async () => {
    const store = overRest();
    await values(store, "a");
    const start = bridge.requests.length;
    await commit(store, [set("a", "1"), append("list", "x"), add("n", 1)], [{ is: "absent", key: "a" }]);
    await store.read({ values: ["a", "n"], lists: [{ key: "list", from: 0, limit: 9 }] });
    await store.members("set", { limit: 1 });
    await store.due("table", 0, 1);
    expect(bridge.requests.slice(start).map((request) => request.commands)).toEqual(
      Array(4).fill(["EVALSHA"]),
    );
  });

  it("tries Upstash three times, after which the caller can safely repeat the commit", async () => {
    const store = overRest();
    await values(store, "n");
    const start = bridge.requests.length;
    bridge.dropReplies(3);
    await expect(commit(store, [add("n", 1)], [], "id")).rejects.toThrow(StorageError);
    expect(bridge.requests).toHaveLength(start + 3);
    expect(await commit(store, [add("n", 1)], [], "id")).toBe("applied");
    expect(await values(store, "n")).toEqual(["1"]);
  });

  it("says why a call failed, without tokens, passwords or values", async () => {
    const url = Object.assign(new URL(redis.url), { username: "user", password: "hush-password" }).href;
    const failures = await Promise.all([
      failureOf(commit(overRest({ token: "hush-token" }), [set("a", "hush-value")])),
      failureOf(commit(overRest(), [set("a", "hush-value".repeat(1_100_000))])),
      failureOf(commit(overTcp({ url }), [set("a", "hush-value")])),
    ]);
    expect(failures).toEqual(
      ["WRONGPASS", "max request size", "WRONGPASS"].map((why) => expect.stringContaining(why)),
    );
    expect(failures.join()).not.toContain("hush");
  });

  it("finishes calls under way when it closes a TCP connection, and fails later ones", async () => {
    const store = overTcp();
    await values(store, "a");
    const underWay = commit(store, [set("a", "1")]);
    await store.close();
    expect(await underWay).toBe("applied");
    await expect(values(store, "a")).rejects.toThrow(/closed/);
  });
});

describe("Redis settings", () => {
  it.each([
    () => upstashStore({ url: "rediss://default:hush@127.0.0.1:1", token: "token", prefix: "" }),
    () => upstashStore({ url: "http://127.0.0.1:1", token: "hush\n", prefix: "" }),
    () => redisTcpStore({ url: "redis://default:hush@127.0.0.1:port", prefix: "" }),
    () => redisTcpStore({ url: "http://default:hush@127.0.0.1:1", prefix: "" }),
  ])("refuses a bad one at start-up, without quoting it (%#)", async (open) => {
    const error = await Promise.resolve()
      .then(open)
      .catch((thrown) => thrown);
    expect(error).toBeInstanceOf(SetupError);
    expect(inspect(error)).not.toContain("hush");
  });
});
