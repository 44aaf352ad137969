import { defineApp, reportBlocked, subagents } from "belay-agents";
import { createClient } from "belay-agents/client";
import { expect, onTestFinished } from "vitest";
import { startHost } from "../../node/host.ts";
import { sqliteStore } from "../../node/sqlite-store.ts";
import { memoryBlobs } from "../../node/testing/memory-blobs.ts";
import { newRunId } from "../../src/run/ids.ts";
import { readSettings } from "../../src/settings.ts";
import { keys } from "../../src/storage/keys.ts";
import { newCommit, StorageError } from "../../src/storage/store.ts";
import { DAY } from "../../src/util/duration.ts";
import { sleep } from "../../src/util/time.ts";
import { calls, eventually, spyTool } from "../support/apps.ts";
import { scripted } from "./setup.ts";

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
export const hideCard = { redact: (text) => text.replace(": 4242", ": [card]") };
const clerk = scripted(({ input, turn }) => (turn === 1 && FIRST_REPLIES[input.split(" ")[0]]) || "Done.", {
  tools: [spyTool("pay"), save, reportBlocked],
  use: [subagents()],
});

/** An app whose blob store calls `before` ahead of each operation. */
export async function meddled(options = {}) {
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
