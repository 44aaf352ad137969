// The measures that need a hand on the runtime itself: its cache, its sweep, and the moments between its turns.
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { getRequestListener } from "@hono/node-server";
import { z } from "zod";
import { startHost } from "../node/host.ts";
import { openBlobs, openStore } from "../node/storage.ts";
import { createClient } from "../src/http/client.ts";
import { agent, defineApp, type Model, openai, tool } from "../src/index.ts";
import { readSettings } from "../src/settings.ts";
import { ANSWER, INSTRUCTIONS, inputFor, MODEL, READS_A_TURN, read, TOOL } from "./job.ts";
import { listen, serveRequests } from "./process.ts";
import { median } from "./stats.ts";

let turnsAt: number[] = [];

/** Answers in constant time, so that the time between two turns is the harness's alone. */
const instant = (calls: (turn: number) => { name: string; arguments: string }[]): Model => ({
  name: "scripted",
  connect: () => ({
    contextWindow: 1e9,
    cost: () => 0,
    async complete({ turn = 1 }) {
      const made = calls(turn).map((call, index) => ({ id: `${turn}.${index}`, ...call }));
      const usage = { input: turn, cachedInput: 0, cacheWrite: 0, output: 1 };
      return {
        kind: "reply",
        finish: "complete",
        usage,
        message: { role: "assistant", text: made.length > 0 ? "" : ANSWER, calls: made },
      };
    },
  }),
});

const reading = {
  instructions: INSTRUCTIONS,
  budget: { usd: 100, turns: 1000, toolCalls: 3000 },
  tools: [
    tool({
      ...TOOL,
      effect: "read",
      input: z.object({ id: z.string() }),
      run(input) {
        if (input.id.endsWith(".0")) turnsAt.push(performance.now());
        return read(input);
      },
    }),
  ],
};
const readsOf = (turn: number) =>
  Array.from({ length: turn > 505 ? 0 : READS_A_TURN }, (_, index) => ({
    name: TOOL.name,
    arguments: `{"id":"${turn}.${index}"}`,
  }));

const app = defineApp({
  name: `bench-${crypto.randomUUID().slice(0, 8)}`,
  agents: [
    agent({ name: "long", ...reading, model: instant(readsOf) }),
    agent({
      name: "reader",
      ...reading,
      model: openai(MODEL, { baseURL: process.env.MODEL_URL, apiKey: "none" }),
    }),
    agent({
      name: "payer",
      instructions: "Pay.",
      model: instant(() => [{ name: "pay", arguments: "{}" }]),
      tools: [tool({ name: "pay", description: "Pay.", input: z.object({}), run() {} })],
    }),
  ],
});

const env = { ...process.env, BELAY_API_TOKEN: "token", BELAY_SECRET: "secret" };
const url = await listen(createServer(getRequestListener((request) => host.handler.fetch(request))));
const settings = readSettings(env, url);
const told = { ended: 0, waits: 0 };
const host = await startHost(app, {
  env,
  settings,
  store: await openStore(app, settings, env),
  blobs: await openBlobs(app, settings, env),
  now: Date.now,
  log(_level, message) {
    if (message === "A run ended.") told.ended++;
    if (message === "A run waits.") told.waits++;
  },
});
const rt = host.handler.runtime;
const ask = createClient({
  url,
  token: "token",
  fetch: (to, init) => host.handler.fetch(new Request(to, init)),
});
await ask("POST /sync");

/** The median time of a turn, over the five on either side of each of `turns`. */
async function turnTimes(name: string, input: string, turns: number[]): Promise<number[]> {
  // The run before is still being sealed.
  await sleep(500);
  turnsAt = [];
  const { ended } = told;
  const { id } = await ask("POST /runs", { body: { agent: name, input } });
  while (told.ended === ended) await sleep(20);
  const { output, reason } = await ask("GET /runs/:id", { id });
  if (output !== ANSWER) throw new Error(`The job was not done: ${reason}`);
  const gaps = turnsAt.slice(1).map((at, index) => at - (turnsAt[index] ?? 0));
  return turns.map((turn) => median(gaps.slice(turn - 6, turn + 4)));
}

/** One takes a tenth of a millisecond, so it takes seconds of them to outlast the machine's changes of pace. */
async function sweepMs(): Promise<number> {
  const samples: number[] = [];
  for (const until = performance.now() + 3000; performance.now() < until; ) {
    const startedAt = performance.now();
    await host.sweep();
    samples.push(performance.now() - startedAt);
  }
  return median(samples);
}

serveRequests({
  warmTurns: () => turnTimes("long", "Read.", [10, 500]),
  coldTurns() {
    rt.journals.set = () => rt.journals;
    return turnTimes("reader", inputFor(50), [10, 45]);
  },
  async waiting(runs: number) {
    const timers = (): number => process.getActiveResourcesInfo().filter((kind) => kind === "Timeout").length;
    const before = { timers: timers(), sweepMs: await sweepMs() };
    let laterWakes = 0;
    const { signal } = rt;
    rt.signal = (signals) => {
      laterWakes += signals.filter(({ at = 0 }) => at > Date.now() + 60_000).length;
      return signal(signals);
    };
    for (let started = 0; started < runs; started++) {
      await ask("POST /runs", { body: { agent: "payer", input: "Pay." } });
      while (started - told.waits > 200) await sleep(5);
    }
    while (told.waits < runs || !host.driver?.idle()) await sleep(20);
    await sleep(500);
    return { before, laterWakes, timers: timers(), sweepMs: await sweepMs() };
  },
});
