import { event, webhook } from "belay-agents";
import { signWebhook } from "belay-agents/testing";
import { expect, test } from "vitest";
import { z } from "zod";
import { listDeliveries, recordOutcomes } from "../../src/triggers/deliveries.ts";
import { hookRoutes } from "../../src/triggers/routes.ts";
import { never } from "../support/apps.ts";
import { appOf, cluster, listener, SECRET } from "./support.ts";

const hook = (options = {}) => webhook({ name: "in", sender: "github", secret: SECRET, ...options });

test("each delivery is on record with what became of it, and with nothing of its payload", async () => {
  const rules = {
    payload: z.object({ text: z.string(), n: z.number() }),
    when: ({ n }) => n > 0,
    input({ text, n }) {
      if (n === 13) throw new Error(text);
      return text;
    },
  };
  const app = await appOf(listener("clerk", hook(rules)));
  const text = "private";
  const { id } = await (await app.deliver("in", { text, n: 1 }, { id: "d1", topic: "issues" })).json();
  for (const n of [1, 0, text, 13]) await app.deliver("in", { text, n }, { topic: "issues" });
  await app.deliver("in", text);
  await app.fetch("/hooks/in", { method: "POST", headers: { "x-github-delivery": text }, body: text });
  await app.fetch("/hooks/in", { method: "POST", headers: { "content-length": "99999999" }, body: text });

  const records = await app.records();
  expect(records).toMatchObject([
    {
      outcome: "started",
      runId: id,
      agent: "clerk",
      trigger: { kind: "webhook", name: "in", id: "d1", topic: "issues" },
    },
    { outcome: "duplicate", runId: id },
    { outcome: "filtered", by: "when" },
    { outcome: "refused", reason: expect.stringMatching(/expected number.*at n/s) },
    { outcome: "failed", reason: expect.stringContaining("log has the cause") },
    { outcome: "refused", reason: "The body is not valid JSON." },
    { outcome: "refused", reason: expect.stringContaining("X-Hub-Signature-256 is missing") },
    { outcome: "refused", reason: expect.stringContaining("25 MB") },
  ]);
  expect(JSON.stringify(records)).not.toMatch(/private|whsec/);
});

test("the list needs the token, filters by trigger, and pages", async () => {
  const app = await appOf(listener("clerk", [hook(), event("shop/paid")]));
  for (const n of [1, 2, 3]) await app.deliver("in", { n }, { id: `d${n}` });
  await app.api("/v1/events", { name: "shop/paid", id: "e1" });
  const page = async (query) => (await app.api(`/v1/deliveries?${query}`)).json();
  const ids = ({ items }) => items.map(({ trigger }) => trigger.id);

  expect(ids(await page(""))).toEqual(["e1", "d3", "d2", "d1"]);
  const first = await page("trigger=in&limit=2");
  const second = await page(`trigger=in&limit=2&cursor=${first.cursor}`);
  expect([ids(first), ids(second), second.cursor]).toEqual([["d3", "d2"], ["d1"], null]);
  expect((await page("trigger=out")).error.message).toContain("in, shop/paid");
  expect((await app.fetch("/v1/deliveries")).status).toBe(401);
});

test("unsigned junk pushes out no real record, and few of its requests reach the store", async () => {
  const { boot, clock, store } = cluster("2027-01-01T00:00Z");
  let commits = 0;
  const counting = {
    read: (query) => store.read(query),
    commit: (commit) => ++commits && store.commit(commit),
  };
  const rt = boot(listener("clerk", hook()), { store: counting });
  const routes = hookRoutes(rt).onError((_error, c) => c.body(null, 401));
  await routes.request("/in", await signWebhook(rt.app, "in", {}));
  for (let sent = 0; sent < 1000; sent++) {
    clock.now += 600;
    await routes.request(sent % 2 ? "/in" : `/other-${sent}`, { method: "POST", body: "{}" });
  }
  const { items } = await listDeliveries(rt, { limit: 200 });
  expect(items.at(-1).outcome).toBe("started");
  expect(items.length).toBeLessThanOrEqual(31);
  expect(commits).toBeLessThan(130);
});

test("a full list keeps its latest records, with many writers at once", async () => {
  const { boot } = cluster("2027-01-01T00:00Z");
  const rt = boot(listener("clerk", hook()));
  const record = (n) =>
    recordOutcomes(rt, { kind: "webhook", name: "in", id: String(n) }, [
      { outcome: "refused", reason: "x".repeat(9999) },
    ]);
  for (let round = 0; round < 100; round++)
    await Promise.all([0, 1, 2, 3, 4, 5, 6].map((n) => record(round * 7 + n)));
  const { items } = await listDeliveries(rt, { limit: 1000 });
  expect(items.slice(0, 190).map(({ trigger }) => Number(trigger.id))).toEqual(
    Array.from({ length: 190 }, (_, n) => 699 - n),
  );
  expect(items.length).toBeLessThanOrEqual(300);
  expect(JSON.stringify(items[0]).length).toBeLessThan(600);
});

test.for([
  ["fails", () => Promise.reject(new Error("Full."))],
  ["hangs", never],
])("a delivery is taken though its record %s", async ([, write]) => {
  const { boot, store } = cluster("2027-01-01T00:00Z");
  const commit = (given) => (given.changes[0].key.startsWith("deliveries:") ? write() : store.commit(given));
  const rt = boot(listener("clerk", hook()), { store: { commit } });
  expect((await hookRoutes(rt).request("/in", await signWebhook(rt.app, "in", {}))).status).toBe(202);
});
