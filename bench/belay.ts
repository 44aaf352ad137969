// Belay as `belay serve` runs it, on the services that the environment names.
import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { agent, defineApp, tool, webhook } from "belay-agents";
import { createClient } from "belay-agents/client";
import { start } from "belay-agents/node";
import { scriptedModel } from "belay-agents/testing";
import { z } from "zod";
import { counted, countTraffic } from "./engine-traffic.ts";
import { ANSWER, type Job } from "./job.ts";
import { listen, serveRequests } from "./process.ts";
import { reader } from "./reader.ts";
import { timeJob } from "./time-job.ts";

let onPay = (): void => {};
const pay = tool({ name: "pay", description: "Pay.", input: z.object({}), run: () => onPay() });

const config = defineApp({
  name: `bench-${crypto.randomUUID().slice(0, 8)}`,
  agents: [
    agent({
      ...reader,
      on: [webhook({ name: "desk", sender: "standard", secret: process.env.WEBHOOK_SECRET })],
      concurrency: 100,
    }),
    agent({
      name: "payer",
      model: scriptedModel([{ calls: [{ name: "pay" }] }, ANSWER]),
      instructions: "Pay.",
      tools: [pay],
    }),
  ],
});

/** A run's waits and its end are told by its log lines, since polling would slow it. */
const news = new Map<string, PromiseWithResolvers<string>>();
function newsOf(key: string): PromiseWithResolvers<string> {
  const known = news.get(key) ?? Promise.withResolvers<string>();
  news.set(key, known);
  return known;
}
const print = console.info;
console.info = (line: string): void => {
  print(line);
  const { runId, message, status } = JSON.parse(line);
  newsOf(`${runId} ${message}`).resolve(status);
};
const ended = (id: string): Promise<string> => newsOf(`${id} A run ended.`).promise;

const url = await listen(createServer(getRequestListener(counted((request) => app.fetch(request)))));
const env = { ...process.env, BELAY_API_TOKEN: crypto.randomUUID(), BELAY_SECRET: crypto.randomUUID() };
const app = await start(config, { env, listening: url });
const ask = createClient({
  url,
  token: env.BELAY_API_TOKEN,
  fetch: (to, init) => app.fetch(new Request(to, init)),
});
await ask("POST /sync");

async function time(job: Job): Promise<number> {
  const ids: string[] = [];
  const ms = await timeJob(job, async (input) => {
    const { id } = await ask("POST /runs", { body: { agent: "reader", input } });
    ids.push(id);
    return (await ended(id)) === "succeeded" ? ANSWER : ask("GET /runs/:id", { id });
  });
  for (const id of ids)
    if ((await ask("GET /runs/:id", { id })).output !== ANSWER) throw new Error(`${id} has another answer.`);
  return ms;
}

serveRequests({
  url: async () => url,
  time,
  traffic: (job: Job) => countTraffic(() => time(job)),
  async clickToTool() {
    const { id: runId } = await ask("POST /runs", { body: { agent: "payer", input: "Pay." } });
    await newsOf(`${runId} A run waits.`).promise;
    await new Promise((resolve) => setTimeout(resolve, 100 + Math.random() * 200));
    const [{ id = "", digest = "" } = {}] = (await ask("GET /approvals")).items;
    const paid = new Promise<void>((resolve) => {
      onPay = resolve;
    });
    const startedAt = performance.now();
    await Promise.all([
      paid,
      ask("POST /approvals/:id/decision", { id, body: { decision: "approve", digest } }),
    ]);
    const ms = performance.now() - startedAt;
    await ended(runId);
    return ms;
  },
});
