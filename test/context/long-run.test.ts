import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { scriptedModel } from "belay-agents/testing";
import { expect, test, vi } from "vitest";
import { calls, clerk, spyTool } from "../support/apps.ts";
import { ofType, page, ROOMY, reading } from "./setup.ts";

const MB = 2 ** 20;
setFlagsFromString("--expose-gc");
const collect = runInNewContext("gc");

const store = vi.hoisted(() => ({ bytesRead: 0 }));
vi.mock("../../node/sqlite-store.ts", async (original) => {
  const { sqliteStore } = await original();
  function counted(...given) {
    const real = sqliteStore(...given);
    async function read(request) {
      const reply = await real.read(request);
      store.bytesRead += JSON.stringify(reply).length;
      return reply;
    }
    return { ...real, read };
  }
  return { sqliteStore: counted };
});

test("500 turns with 40 KB results finish in bounded memory, and loading the run reads little", async () => {
  const [measured, startedAt] = [{}, []];
  const [read, ended] = [page(), Promise.withResolvers()];
  async function script(seen) {
    const { turn } = seen;
    startedAt[turn] = performance.now();
    if (turn === 50 || turn === 500) {
      // The API loads a run as a step does that has nothing cached.
      store.bytesRead = 0;
      await app.view(id);
      const loadKB = store.bytesRead / 1024;
      // The spy holds every result.
      read.spy.mockClear();
      collect();
      const msATurn = (startedAt[turn] - startedAt[turn - 40]) / 40;
      measured[turn] = { heapMB: process.memoryUsage().heapUsed / MB, loadKB, msATurn };
    }
    if (turn > 500) ended.resolve();
    return reading(500, 40_000)(seen);
  }
  const model = scriptedModel(script, { contextWindow: 128_000 });
  const app = await clerk({ model, tools: [read], budget: ROOMY });
  const id = await app.start();
  await ended.promise;
  expect(await app.settled(id)).toMatchObject({ status: "succeeded", usage: { turns: 501, toolCalls: 500 } });
  if (process.env.MEASURE) console.table(measured);

  // The results come to 20 MB.
  expect(measured[500].heapMB - measured[50].heapMB).toBeLessThan(8);
  expect(measured[500].loadKB).toBeGreaterThan(40);
  expect(measured[500].loadKB).toBeLessThan(1250);
  const results = ofType(await app.trace(id), "call.finished").map(({ result }) => result.text.length);
  expect(results).toEqual(Array(500).fill(40_000));
});

// A turn has four entries, and a run four more. A part has 400.
test.for([199, 210])("the trace of %i turns reads whole, and as events from any position", async (turns) => {
  const app = await clerk({
    tools: [spyTool("look", { effect: "read" })],
    script: ({ turn }) => (turn > turns ? "Done." : calls(["look", { turn }])),
    budget: ROOMY,
  });
  const { id } = await app.go();
  const trace = await app.trace(id);
  expect(trace).toHaveLength(4 * turns + 4);
  expect(ofType(trace, "call.finished").map(({ call }) => call)).toEqual(
    Array.from({ length: turns }, (_, n) => `${n + 1}.1`),
  );

  const events = (from) => app.api(`/v1/runs/${id}/events`, undefined, { "last-event-id": String(from) });
  for (const from of [0, 399, 400, 401, trace.length - 1]) {
    const frames = [...(await (await events(from)).text()).matchAll(/^data: (.*)\nid: (\d+)$/gm)];
    expect(frames.map(([, data, position]) => [Number(position), JSON.parse(data)])).toEqual(
      trace.slice(from).map((entry, index) => [from + index + 1, entry]),
    );
  }
  for (const from of [trace.length, 5000]) expect((await events(from)).status).toBe(204);
});
