import { defineApp, reportBlocked, subagents } from "belay-agents";
import { createClient } from "belay-agents/client";
import { expect, onTestFinished, test } from "vitest";
import { startHost } from "../../node/host.ts";
import { sqliteStore } from "../../node/sqlite-store.ts";
import { memoryBlobs } from "../../node/testing/memory-blobs.ts";
import { expireRun } from "../../src/operate/erase.ts";
import { newRunId } from "../../src/run/ids.ts";
import { readSettings } from "../../src/settings.ts";
import { BLOB_CALL_MS } from "../../src/storage/blobs.ts";
import { blobKeys, keys } from "../../src/storage/keys.ts";
import { newCommit, StorageError } from "../../src/storage/store.ts";
import { DAY, MINUTE, SECOND } from "../../src/util/duration.ts";
import { sleep } from "../../src/util/time.ts";
import { calls, eventually, spyTool } from "../support/apps.ts";
import { refusal, scripted } from "./setup.ts";

const FIRST_REPLIES = {
  wait: calls("pay"),
  fail: calls(["report_blocked", { lacking: "a key" }]),
  save: calls("save"),
  delegate: calls(["delegate", { role: "helper", task: "help" }]),
};
const save = spyTool("save", {
  effect: "local",
  async run(_, { files }) {
    for (let count = 0; count < 450; count++) await files.write("a", `${count}: 4242`);
  },
});
const hideCard = { redact: (text) => text.replace(": 4242", ": [card]") };
const clerk = scripted(({ input, turn }) => (turn === 1 && FIRST_REPLIES[input.split(" ")[0]]) || "Done.", {
  tools: [spyTool("pay"), save, reportBlocked],
  use: [subagents()],
});

/** An app whose blob store calls `before` ahead of each operation. */
async function meddled(options = {}) {
  const env = { BELAY_API_TOKEN: "token", BELAY_SECRET: "secret" };
  const app = { offset: 0, before: async (_operation, _key) => {} };
  const now = () => Date.now() + app.offset;
  const blobs = Object.entries(memoryBlobs()).map(([name, call]) => [
    name,
    (key, ...rest) => app.before(name, key).then(() => call(key, ...rest)),
  ]);
  const host = await startHost(defineApp({ agents: [clerk], ...options }), {
    env,
    settings: readSettings(env, "http://localhost"),
    store: sqliteStore(":memory:", { now }),
    blobs: Object.fromEntries(blobs),
    now,
    log() {},
  });
  onTestFinished(host.close);
  const rt = host.handler.runtime;
  const send = (url, init) => host.handler.fetch(new Request(url, init));
  const ask = createClient({ url: "http://localhost", token: "token", fetch: send });
  const idle = () => eventually(() => expect(host.driver.idle()).toBe(true));
  const until = (id, field) =>
    eventually(async () => {
      const run = await ask("GET /runs/:id", { id });
      expect(run[field]).toBeTruthy();
      return run;
    });
  return Object.assign(app, {
    rt,
    ask,
    idle,
    until,
    keepHouse: host.keepHouse,
    go: async (input, { field = "endedAt", ...more } = {}) =>
      until((await ask("POST /runs", { body: { agent: "clerk", input, ...more } })).id, field),
    found: async () => (await ask("GET /search")).items.map(({ id }) => id),
    /** The first summary takes a while to store. */
    slowOnce() {
      app.before = async (operation, key) => {
        if (operation !== "put" || !key.endsWith("summary.json")) return;
        app.before = async () => {};
        await sleep(150);
      };
    },
    /** The first summary is not stored until `free` is called. */
    stallOnce() {
      const [reached, freed] = [Promise.withResolvers(), Promise.withResolvers()];
      app.before = async (operation, key) => {
        if (operation !== "put" || !key.endsWith("summary.json")) return;
        app.before = async () => {};
        reached.resolve(undefined);
        await freed.promise;
      };
      return { reached: reached.promise, free: () => freed.resolve(undefined) };
    },
    /** Moves every finished run's row to a page, with enough others to fill it. */
    async archive() {
      await idle();
      const endedAt = new Date(now()).toISOString();
      const others = Array.from({ length: 500 }, () => newRunId(now()));
      const changes = others.flatMap((id) => [
        { op: "set", key: keys.row(id), value: JSON.stringify({ id, endedAt }) },
        { op: "schedule", key: keys.finished, member: id, at: now() },
      ]);
      await rt.store.commit(newCommit(changes));
      app.offset += DAY;
      await host.keepHouse();
      expect(await rt.store.members(keys.runs, { limit: 1 })).toEqual([]);
    },
    failPages() {
      app.before = async (operation, key) => {
        if (operation === "put" && key.startsWith("index/")) throw new StorageError("down");
      };
    },
    mend() {
      app.before = async () => {};
    },
  });
}

test("a slow seal does not undo a mark that is made as soon as the run ends", async () => {
  const app = await meddled();
  app.slowOnce();
  const { id } = await app.go("plain");
  await app.ask("POST /runs/:id/acceptance", { id, body: { accepted: false } });
  await app.idle();
  expect((await app.ask("GET /runs/:id", { id })).acceptance.status).toBe("rejected");
});

test.each(["plain", "delegate"])("a slow seal does not bring back an erased run: %s", async (input) => {
  const app = await meddled();
  app.slowOnce();
  const { id, children } = await app.go(input);
  await app.ask("DELETE /runs/:id", { id });
  await app.idle();
  await expect(app.ask("GET /runs/:id", { id: children[0]?.id ?? id })).rejects.toMatchObject(refusal(404));
});

test("a run stays claimed for as long as a write of its seal can take", async () => {
  const app = await meddled();
  const { reached, free } = app.stallOnce();
  const { id } = await app.go("plain");
  await reached;
  app.offset += BLOB_CALL_MS + SECOND;
  expect((await app.rt.store.read({ values: [keys.sealing(id)] })).values).toEqual([expect.any(String)]);
  free();
});

test("a write that outlasts even the claim does not bring back an erased run", async () => {
  const app = await meddled();
  const { reached, free } = app.stallOnce();
  const { id } = await app.go("plain");
  await reached;
  app.offset += 5 * MINUTE;
  await app.ask("DELETE /runs/:id", { id });
  free();
  await app.idle();
  await expect(app.ask("GET /runs/:id", { id })).rejects.toMatchObject(refusal(404));
});

test("housekeeping deletes what lands in an erased run's folder after its writer has gone", async () => {
  const app = await meddled();
  const { id } = await app.go("plain");
  await app.ask("DELETE /runs/:id", { id });
  await app.rt.blobs.put(blobKeys.trace(id, 0), new Uint8Array(1));
  app.offset += 20 * MINUTE;
  await app.keepHouse();
  await expect(app.ask("GET /runs/:id/trace", { id })).rejects.toMatchObject(refusal(404));
});

test("a run whose stored text was redacted by a seal that then failed is not continued", async () => {
  const app = await meddled({ redact: (text) => text.replace("4242", "[card]") });
  app.before = async (operation, key) => {
    if (operation !== "put" || !key.includes("trace")) return;
    app.mend();
    throw new StorageError("down");
  };
  const padding = "x".repeat(200_000);
  const { id } = await app.go(`fail ${padding} 4242 ${padding}`);
  await app.idle();
  app.offset += 2 * MINUTE;
  await expect(app.ask("POST /runs/:id/continue", { id })).rejects.toMatchObject(refusal(409, "redacted"));
});

test("a seal keeps its claim while it reads many files that it need not change", async () => {
  const app = await meddled({ redact: (text) => text });
  app.before = async (operation, key) => {
    if (operation === "get" && key.includes("/files/")) app.offset += SECOND;
  };
  const { id } = await app.go("save");
  await app.idle();
  expect(await app.rt.blobs.get(blobKeys.summary(id))).not.toBeNull();
});

test("a seal that is cut short at each try, as by a Worker's limit on calls, goes on from where it was", async () => {
  const app = await meddled(hideCard);
  let reads = 0;
  app.before = async (operation, key) => {
    if (operation !== "get" || !key.includes("/files/") || ++reads % 300 > 0) return;
    throw new StorageError("Too many subrequests.");
  };
  const { id } = await app.go("save");
  await app.idle();
  app.offset += 2 * MINUTE;
  expect((await app.ask("GET /runs/:id/artifacts", { id })).items).toMatchObject([{ bytes: 11 }]);
  expect(await app.rt.blobs.get(blobKeys.summary(id))).not.toBeNull();
});

test("the files of a repeated request are not left where no run would delete them", async () => {
  const app = await meddled();
  const written = [];
  app.before = async (operation, key) => {
    if (operation === "put" && key.includes("/files/")) written.push(key);
  };
  const body = { agent: "clerk", input: "plain", files: [{ name: "a", base64: btoa("4242") }] };
  const start = () => app.ask("POST /runs", { body, headers: { "Idempotency-Key": "one" } });
  const [{ id }] = await Promise.all([start(), start()]);
  await start();
  const left = await Promise.all(written.map(async (key) => ((await app.rt.blobs.get(key)) ? [key] : [])));
  expect(left.flat()).toEqual([expect.stringContaining(id)]);
});

test("housekeeping finishes an erasure that was cut short, also of the row in its page", async () => {
  const app = await meddled({ retention: false });
  const { id } = await app.go("plain");
  await app.archive();
  app.failPages();
  await expect(app.ask("DELETE /runs/:id", { id })).rejects.toThrow();
  app.mend();
  app.offset += DAY;
  await app.keepHouse();
  await expect(app.ask("GET /runs/:id", { id })).rejects.toMatchObject(refusal(404));
  expect((await app.ask("GET /search", { query: { q: "plain" } })).items).toEqual([]);
});

test("a continued run goes on though its page can't be written, and is kept from its last end", async () => {
  const app = await meddled({ retention: "30d" });
  const { id } = await app.go("fail");
  await app.archive();
  app.offset += 20 * DAY;
  app.failPages();
  await app.ask("POST /runs/:id/continue", { id });
  app.mend();
  await app.until(id, "output");
  await app.archive();
  app.offset += 10 * DAY;
  await app.keepHouse();
  expect((await app.ask("GET /runs/:id", { id })).status).toBe("succeeded");
  expect((await app.ask("GET /search", { query: { status: "failed" } })).items).toEqual([]);
});

test("a run that has ended anew since housekeeping found it is not expired", async () => {
  const app = await meddled();
  const { id, endedAt } = await app.go("fail");
  app.offset += DAY;
  await app.ask("POST /runs/:id/continue", { id });
  await app.until(id, "output");
  await app.idle();
  expect([await expireRun(app.rt, id, Date.parse(endedAt)), await app.found()]).toEqual([false, [id]]);
});

test("a run is not erased while an open run of its thread carries its history", async () => {
  const app = await meddled();
  const { id } = await app.go("plain", { thread: "t" });
  const open = await app.go("wait", { thread: "t", field: "waiting" });
  await expect(app.ask("DELETE /runs/:id", { id })).rejects.toMatchObject(refusal(409, open.id));
  expect(await app.found()).toEqual([open.id, id]);
});

test("erasing one run of a thread does not let an earlier one go on behind the later ones", async () => {
  const app = await meddled();
  const [failed, middle, last] = [
    await app.go("fail", { thread: "t" }),
    await app.go("plain", { thread: "t" }),
    await app.go("plain", { thread: "t" }),
  ];
  await app.ask("DELETE /runs/:id", { id: middle.id });
  await expect(app.ask("POST /runs/:id/continue", { id: failed.id })).rejects.toMatchObject(
    refusal(409, last.id),
  );
});
