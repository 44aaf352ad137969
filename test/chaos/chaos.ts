// npm run chaos: real processes on real Redis and MinIO, killed at random, with a scripted model.
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { startBank } from "../support/bank.ts";
import { clientFor, deploy, newAppName } from "../support/deployment.ts";
import { realInngest, startDriverServer } from "../support/engine.ts";
import { startModelServer } from "../support/model-server.ts";
import { startMinio, startRedis } from "../support/services.ts";
import { startUpstashBridge } from "../support/upstash-bridge.ts";
import { audit, recoveries } from "./audit.ts";
import { startBalancer } from "./balancer.ts";
import { deliver, scriptedPayer } from "./workload.ts";

const { values: options } = parseArgs({ options: { runs: { type: "string" }, only: { type: "string" } } });
const SECONDS_BETWEEN_KILLS = [4, 12];
const OUTAGE_MS = 15_000;
const GIVE_UP_MS = 10 * 60_000;

const SCENARIOS = {
  node: { runs: 1000, perSecond: 7, workers: 2, shared: true, from: "killedAt", withinMs: 20_000 },
  embedded: { runs: 300, perSecond: 7, workers: 1, shared: false, from: "restartedAt", withinMs: 5000 },
  // Recovery there is Inngest's own retry, so it is measured and not held to a figure.
  workerd: {
    runs: 100,
    perSecond: 3,
    workers: 2,
    shared: true,
    host: "workerd",
    from: "killedAt",
    withinMs: Number.POSITIVE_INFINITY,
  },
};

async function startWorld({ workers: count, shared, host }) {
  const APP_NAME = newAppName();
  const payer = scriptedPayer(Math.random);
  const targets = [];
  const [model, bank, balancer] = await Promise.all([
    startModelServer(payer.script),
    startBank(() => sleep(Math.random() * 400)),
    startBalancer(targets),
  ]);
  const services = shared ? { redis: await startRedis({ durable: true }), minio: await startMinio() } : {};
  const engine = shared && (realInngest() ?? (await startDriverServer(APP_NAME)));
  const bridge = host && (await startUpstashBridge(services.redis.url));
  const storage = shared && { ...(bridge?.env ?? { REDIS_URL: services.redis.url }), ...services.minio.env };
  let env = {
    APP_NAME,
    BELAY_PUBLIC_URL: balancer.url,
    ...model.env,
    ...bank.env,
    ...storage,
    ...engine.env,
  };
  const workers = [];
  while (workers.length < count) {
    const worker = await deploy("payer.ts", env, host);
    env = worker.env;
    workers.push(worker);
    targets.push(worker.url);
  }
  const parts = [...workers, model, bank, balancer, engine, bridge, ...Object.values(services)].filter(
    Boolean,
  );
  const stop = () => Promise.all(parts.map((part) => part.stop()));
  return {
    workers,
    services,
    url: balancer.url,
    client: clientFor(balancer.url, env),
    bills: payer.bills,
    payments: bank.payments,
    stop,
  };
}

async function killAtRandom(workers, going) {
  const kills = [];
  const [least, most] = SECONDS_BETWEEN_KILLS;
  while (going()) {
    await sleep(1000 * (least + Math.random() * (most - least)));
    const worker = workers[Math.floor(Math.random() * workers.length)];
    const killedAt = Date.now();
    await worker.kill();
    await sleep(Math.random() * 1000);
    kills.push({ killedAt, restartedAt: Date.now() });
    await worker.restart();
  }
  return kills;
}

async function cutOff(service, afterMs) {
  await sleep(afterMs);
  const start = Date.now();
  await service.halt();
  await sleep(OUTAGE_MS);
  await service.resume();
  return { start, end: Date.now() };
}

async function listAll(client) {
  const runs = [];
  for (let query = ""; query !== null; ) {
    const { items, cursor } = await client.api(`/runs?limit=200${query}`);
    runs.push(...items);
    query = cursor && `&cursor=${cursor}`;
  }
  return runs;
}

async function approveAll(client, going) {
  while (going()) {
    const { items = [] } = await client.api("/approvals").catch(() => ({}));
    await Promise.allSettled(
      items.filter(({ kind }) => kind === "action").map((approval) => client.approve(approval, "lead")),
    );
    await sleep(1000);
  }
}

async function play(name, scenario) {
  const count = Number(options.runs ?? scenario.runs);
  const lengthMs = (count / scenario.perSecond) * 1000;
  const deadline = Date.now() + lengthMs + GIVE_UP_MS;
  const engine = scenario.shared ? (realInngest() ? ", real Inngest" : ", the driver over HTTP") : "";
  console.log(`${name}: ${count} runs on ${scenario.workers} worker(s)${engine}, with a scripted model`);
  const world = await startWorld(scenario);
  const { client, services } = world;
  let phase = "sending";
  try {
    const killing = killAtRandom(world.workers, () => phase === "sending");
    const approving = approveAll(client, () => phase !== "over");
    const cutting = Promise.all(
      scenario.shared
        ? [cutOff(services.redis, lengthMs / 3), cutOff(services.minio, (2 * lengthMs) / 3)]
        : [],
    );
    const accepted = await Promise.all(
      Array.from({ length: count }, async (_, n) => {
        await sleep((n / count) * lengthMs);
        // Every tenth event is delivered twice.
        return [
          n,
          await Promise.all(Array.from({ length: n % 10 ? 1 : 2 }, () => deliver(world.url, n, deadline))),
        ];
      }),
    );
    phase = "draining";
    const [kills, outages] = await Promise.all([killing, cutting]);
    let runs;
    do {
      await sleep(2000);
      runs = await listAll(client);
    } while (runs.some((run) => !run.endedAt) && Date.now() < deadline);
    phase = "over";
    await approving;

    const traces = [];
    for (const { id } of runs) traces.push(await client.trace(id));
    const moves = recoveries(traces, kills, outages, scenario.from).sort((a, b) => a.ms - b.ms);
    const takeovers = moves.filter(({ tookOver }) => tookOver);
    const faults = audit({ accepted, runs, ...world });
    const lookedUp = traces.flat().filter(({ type }) => type === "call.unknown").length;
    const seconds = (ms) => `${(ms / 1000).toFixed(1)} s`;
    console.log(
      `  ${kills.length} kills, ${outages.length} outages, ${world.payments.length} payments, ${lookedUp} unknown and looked up`,
    );
    for (const [fault, which] of Object.entries(faults))
      console.log(`  ${fault}: ${which.length} ${which.slice(0, 5).join("; ")}`);
    const since = scenario.from === "killedAt" ? "the kill" : "the restart";
    console.log(
      `  ${takeovers.length} takeovers, median ${seconds(takeovers[takeovers.length >> 1]?.ms)}; every run moved again within ${seconds(moves.at(-1)?.ms)} of ${since}`,
    );
    // With no takeover, the test has shown nothing.
    return (
      Object.values(faults).flat().length === 0 &&
      takeovers.length > 0 &&
      moves.at(-1).ms <= scenario.withinMs
    );
  } finally {
    phase = "over";
    await world.stop();
  }
}

let passed = true;
for (const name of options.only?.split(",") ?? ["node", "embedded"])
  passed = (await play(name, SCENARIOS[name])) && passed;
console.log(passed ? "Passed." : "Failed.");
process.exit(passed ? 0 : 1);
