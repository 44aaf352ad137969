import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { createClient as createRedis } from "@redis/client";
import { defineApp, reportBlocked, subagents } from "belay-agents";
import { createClient } from "belay-agents/client";
import { describe, expect, onTestFinished, test } from "vitest";
import { folderBlobs } from "../../node/folder-blobs.ts";
import { startHost } from "../../node/host.ts";
import { openStore } from "../../node/storage.ts";
import { readRun } from "../../src/run/journal.ts";
import { readSettings } from "../../src/settings.ts";
import { keys } from "../../src/storage/keys.ts";
import { DAY, HOUR } from "../../src/util/duration.ts";
import { calls, eventually, spyTool } from "../support/apps.ts";
import { scratchFolder } from "../support/process.ts";
import { available, startRedis } from "../support/services.ts";
import { operated, refusal, scripted } from "./setup.ts";

const keep = spyTool("keep", {
  effect: "local",
  run: async ({ text }, { files }) => (await files.write("kept.txt", text)) && text.repeat(20_000),
});
function script({ input, turn }) {
  const [kind, text] = input.split(" ");
  const replies = {
    file: [calls(["keep", { text }])],
    child: [calls(["delegate", { role: "helper", task: `file ${text}` }])],
    wait: [calls(["delegate", { role: "helper", task: `file ${text}` }]), calls("pay")],
    fail: [calls(["keep", { text }]), calls(["report_blocked", { lacking: text }])],
  };
  return replies[kind]?.[turn - 1] ?? `Done with ${text}.`;
}
const clerk = scripted(script, { tools: [keep, spyTool("pay"), reportBlocked], use: [subagents()] });

/** The app on a real Redis and a real folder, both of which the test can look into, with a clock that it can move. */
async function stored(options = {}) {
  const [server, folder] = [await startRedis(), scratchFolder()];
  const redis = await createRedis({ url: server.url }).connect();
  const config = defineApp({ agents: [clerk], ...options });
  const env = { BELAY_API_TOKEN: "token", BELAY_SECRET: "secret" };
  const settings = { ...readSettings(env, "http://localhost"), redis: { kind: "tcp", url: server.url } };
  let offset = 0;
  const logs = [];
  const services = {
    store: await openStore(config, settings, env),
    blobs: folderBlobs(folder.path),
    now: () => Date.now() + offset,
  };
  const host = await startHost(config, { env, settings, ...services, log: (...line) => logs.push(line) });
  onTestFinished(async () => {
    await host.close();
    redis.destroy();
    await server.stop();
    folder.remove();
  });
  const ask = createClient({
    url: "http://localhost",
    token: "token",
    fetch: (url, init) => host.handler.fetch(new Request(url, init)),
  });
  const idle = () =>
    eventually(
      async () =>
        expect(host.driver.idle() && (await redis.zCount("belay:due:runs", 0, services.now() + 60_000))).toBe(
          0,
        ),
      60_000,
    );
  const files = () =>
    readdirSync(folder.path, { recursive: true, withFileTypes: true }).filter((each) => each.isFile());
  const READ = { string: ["GET"], list: ["LRANGE", "0", "-1"], zset: ["ZRANGE", "0", "-1"] };
  /** Redis lets keys expire by its own clock, so those with under an hour left count as gone. */
  async function lasting() {
    const found = {};
    for (const key of await redis.keys("*")) {
      const [ttl, [command, ...rest] = []] = [await redis.pTTL(key), READ[await redis.type(key)]];
      if (command && (ttl < 0 || ttl > Math.max(HOUR, offset)))
        found[key] = await redis.sendCommand([command, key, ...rest]);
    }
    return found;
  }
  return {
    ask,
    idle,
    files,
    lasting,
    logs,
    async go(input, more = {}) {
      const { id } = await ask("POST /runs", { body: { agent: "clerk", input, ...more } });
      await idle();
      return id;
    },
    async advance(ms) {
      offset += ms;
      await host.keepHouse();
    },
    /** All that is kept anywhere, as text. */
    async everything() {
      const texts = files().map(({ parentPath, name }) => {
        const bytes = readFileSync(join(parentPath, name));
        return `${parentPath} ${name.endsWith(".gz") ? gunzipSync(bytes) : bytes}`;
      });
      return JSON.stringify([texts, await lasting()]);
    },
  };
}

describe.skipIf(!available("redis-server"))("on Redis", () => {
  test("after 90 days a run, its children and its files are gone, but an open run's are not", async () => {
    const app = await stored();
    const ended = await app.go("child apples", { thread: "t" });
    const open = await app.go("wait pears");
    await app.advance(89 * DAY);
    expect((await app.ask("GET /runs/:id/artifacts/:path{.+}", { id: ended, path: "kept.txt" })).status).toBe(
      200,
    );
    await app.advance(2 * DAY);
    const left = await app.everything();
    expect([left.includes("apples"), left.includes(ended), left.includes("pears")]).toEqual([
      false,
      false,
      true,
    ]);
    await expect(app.ask("GET /runs/:id", { id: ended })).rejects.toMatchObject(refusal(404));
    expect(
      await (await app.ask("GET /runs/:id/artifacts/:path{.+}", { id: open, path: "kept.txt" })).text(),
    ).toBe("pears");
  });

  test("its use stays flat as finished runs pile up, and their pages expire run by run", async () => {
    const app = await stored({ retention: "30d" });
    const sizes = [];
    for (const fruit of ["apples", "pears"]) {
      for (const _ of [1, 2]) {
        for (let n = 0; n < 260; n++)
          await app.ask("POST /runs", { body: { agent: "clerk", input: `plain ${fruit}${_}` } });
        await app.idle();
        await app.advance(5 * DAY);
      }
      sizes.push(JSON.stringify(await app.lasting()).length);
    }
    // 520 runs add a page's name, and some days' figures.
    expect(sizes[1] - sizes[0]).toBeLessThan(800);
    expect(sizes[1]).toBeLessThan(2000);

    await app.advance(11 * DAY);
    const left = await app.everything();
    expect(["apples1", "apples2", "pears1"].map((each) => left.includes(each))).toEqual([false, true, true]);
    await app.advance(30 * DAY);
    expect([app.files(), Object.keys(await app.lasting()).filter((key) => !key.includes("figure"))]).toEqual([
      [],
      [],
    ]);
  }, 120_000);

  test("one run, or one thread, is erased on request, and nothing else is", async () => {
    const app = await stored({ retention: false });
    const [one, first, second] = [
      await app.go("child apples"),
      await app.go("file pears", { thread: "t" }),
      await app.go("plain plums", { thread: "t" }),
    ];
    const open = await app.go("wait figs", { thread: "u" });
    await app.go("file limes", { thread: "v" });
    await expect(app.ask("DELETE /runs/:id", { id: open })).rejects.toMatchObject(refusal(409, "cancel"));
    await expect(
      app.ask("DELETE /threads", { query: { agent: "clerk", thread: "u" } }),
    ).rejects.toMatchObject(refusal(409, open));

    expect(await app.ask("DELETE /runs/:id", { id: one })).toEqual({ erased: [one] });
    expect(await app.ask("DELETE /threads", { query: { agent: "clerk", thread: "t" } })).toEqual({
      erased: [second, first],
    });
    const left = await app.everything();
    expect(["apples", "pears", "plums", "figs", "limes"].filter((each) => left.includes(each))).toEqual([
      "figs",
      "limes",
    ]);
    await app.advance(365 * DAY);
    expect(await app.everything()).toContain("limes");
  });

  test("what the app's redact takes out is in no finished run's record, though the run worked with it", async () => {
    const app = await stored({ redact: (text) => text.replaceAll(/\d{4}-\d{4}/g, "[card]") });
    const id = await app.go("fail 4242-4242", { context: { card: "4242-4242" }, thread: "t" });
    await app.go("child 4242-4242");
    expect(keep.inputs().at(-1)).toEqual({ text: "4242-4242" });
    const holding = app
      .files()
      .filter(({ parentPath, name }) => readFileSync(join(parentPath, name)).includes("4242-4242"));
    expect(holding).toEqual([]);
    expect(JSON.stringify([await app.lasting(), app.logs])).not.toContain("4242-4242");
    expect(await app.ask("GET /runs/:id", { id })).toMatchObject({
      reason: "Blocked: [card]",
      context: { card: "[card]" },
    });
    await expect(app.ask("POST /runs/:id/continue", { id })).rejects.toMatchObject(refusal(409, "redacted"));
    expect((await app.ask("POST /runs/:id/dismiss", { id })).dismissed).toBe(true);
  });
});

test.each([
  ["takes every letter and digit", (text) => text.replace(/\w/g, "*")],
  ["throws", (text) => JSON.parse(`{${text}`)],
])("a record still opens after a redact that %s", async (_, redact) => {
  const app = await operated(clerk, { redact });
  const { id } = await app.go("wait pears");
  await eventually(async () => app.decide((await app.approvals())[0], "approve", { note: "Fine, pears." }));
  await app.ended(id);
  await app.ask("POST /runs/:id/acceptance", { id, body: { accepted: true } });
  const kept = [
    await app.trace(id),
    await app.ask("GET /runs/:id/record", { id }),
    await app.ask("GET /runs/:id/timeline", { id }),
    app.logs,
  ];
  expect(JSON.stringify(kept)).not.toContain("pears");
  expect((await app.ask("GET /runs/:id", { id })).report.done).toMatchObject([
    { tool: "pay", approvedBy: ["operator"] },
  ]);
});

test.skipIf(!available("redis-server"))(
  "a journal of large entries is read from Redis in replies that Upstash would send",
  async () => {
    const server = await startRedis();
    const store = await openStore({ name: "belay" }, { redis: { kind: "tcp", url: server.url } }, {});
    onTestFinished(() => store.close().then(server.stop));
    const items = Array.from({ length: 12 }, (_, n) => String(n).padEnd(1_000_000, "x"));
    await store.commit({ id: "1", checks: [], changes: [{ op: "append", key: keys.journal("run"), items }] });
    const { lists } = await store.read({ lists: [{ key: keys.journal("run"), from: 0, limit: 100 }] });
    expect([lists[0].items.length, (await readRun(store, "run")).lines]).toEqual([4, items]);
  },
);
