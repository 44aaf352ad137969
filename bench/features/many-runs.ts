import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { type BenchApp, calling, clerk, inMemory } from "./app.ts";
import { type Feature, range } from "./feature.ts";
import { prose } from "./words.ts";

async function startMany(app: BenchApp, size: number): Promise<string[]> {
  const ids: string[] = [];
  for (const n of range(size)) ids.push(await app.start("clerk", prose(n, 30)));
  for (const status of ["queued", "running"])
    while ((await app.get(`/v1/search?status=${status}&limit=1`)()).includes('"id"')) await sleep(200);
  return ids.sort();
}

export const waiting: Feature = {
  usual: 1000,
  unit: "waiting runs",
  async measure(size, clock) {
    const agent = clerk(({ input }) => calling("pay", { n: input.length, memo: input.slice(0, 60) }));
    const app = await inMemory(clock, { agents: [agent] });
    const newest = (await startMany(app, size)).at(-1)?.slice("run_".length) ?? "none";
    await clock.warm("The inbox, by the API", app.get("/v1/inbox"), newest);
    await clock.warm("The inbox, in the console", app.get("/"), newest);
    await clock.warm("The list of runs, in the console", app.get("/runs"), newest);
    await clock.warm("A search that finds none", app.get("/v1/search?q=nowhere"), '"items":[]');
  },
};

export const retention: Feature = {
  usual: 200,
  unit: "runs",
  async measure(size, clock) {
    const app = await inMemory(clock, { agents: [clerk(["Done."])], retention: "30d" });
    const ids = await startMany(app, size);
    await app.advance("1d");
    await clock.once("Erasing runs whose retention is over", () => app.advance("31d"));
    for (const id of ids) assert.equal((await app.api(`/v1/runs/${id}`)).status, 404);
  },
};
