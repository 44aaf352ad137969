import assert from "node:assert/strict";
import { startHost } from "../../node/host.ts";
import { sqliteStore } from "../../node/sqlite-store.ts";
import { memoryBlobs } from "../../node/testing/memory-blobs.ts";
import { defineApp } from "../../src/index.ts";
import { keepHouse } from "../../src/operate/housekeeping.ts";
import { acceptOccurrence } from "../../src/run/create.ts";
import { viewIfKept } from "../../src/run/load.ts";
import { takeStep } from "../../src/run/step.ts";
import { agentNamed, type Runtime } from "../../src/runtime.ts";
import { readSettings } from "../../src/settings.ts";
import { DAY } from "../../src/util/duration.ts";
import { calling, clerk, visitor } from "./app.ts";
import { engineless } from "./engineless.ts";
import { type Feature, range } from "./feature.ts";
import { SECRETS } from "./served.ts";
import { prose } from "./words.ts";

/** Takes each run as far as it goes. Gives their ids, the newest last. */
async function runMany(rt: Runtime, size: number): Promise<string[]> {
  const ids: string[] = [];
  for (const n of range(size)) {
    const occurrence = { trigger: { kind: "api", by: "shop" }, input: { value: prose(n, 30) } } as const;
    const { id } = await acceptOccurrence(rt, agentNamed(rt, "clerk"), {
      ...occurrence,
      context: {},
      once: [],
    });
    while ((await takeStep(rt, { runId: id, agent: "clerk" })) === "more");
    ids.push(id);
  }
  return ids.sort();
}

export const waiting: Feature = {
  usual: 1000,
  unit: "waiting runs",
  async measure(size, clock) {
    const agent = clerk(({ input }) => calling("pay", { n: input.length, memo: input.slice(0, 60) }));
    const app = defineApp({ agents: [agent] });
    const services = { store: sqliteStore(":memory:"), blobs: memoryBlobs(), now: Date.now };
    const newest = (await runMany(engineless(app, services), size)).at(-1)?.slice("run_".length) ?? "none";

    const settings = readSettings(SECRETS, "http://localhost");
    const { handler, close } = await startHost(app, { ...services, env: {}, settings, log: () => {} });
    clock.after(close);
    const get = await visitor(
      (path, init) => handler.fetch(new Request(settings.publicUrl + path, init)),
      SECRETS.BELAY_API_TOKEN,
    );
    await clock.warm("The inbox, by the API", get("/v1/inbox"), newest);
    await clock.warm("The inbox, in the console", get("/"), newest);
    await clock.warm("The list of runs, in the console", get("/runs"), newest);
    await clock.warm("A search that finds none", get("/v1/search?q=nowhere"), '"items":[]');
  },
};

export const retention: Feature = {
  usual: 500,
  unit: "runs",
  async measure(size, clock) {
    let days = 0;
    const now = (): number => Date.now() + days * DAY;
    const app = defineApp({ agents: [clerk(["Done."])], retention: "30d" });
    const rt = engineless(app, { store: sqliteStore(":memory:", { now }), blobs: memoryBlobs(), now });
    clock.after(() => rt.store.close());
    const ids = await runMany(rt, size);
    const kept = async (): Promise<number> =>
      (await Promise.all(ids.map((id) => viewIfKept(rt, id)))).filter(Boolean).length;
    days = 1;
    await keepHouse(rt);
    assert.equal(await kept(), size);
    days = 32;
    await clock.once("Erasing runs whose retention is over", () => keepHouse(rt));
    assert.equal(await kept(), 0);
  },
};
