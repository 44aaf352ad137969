import { createClient } from "@redis/client";
import { scratchFolder } from "../../test/support/process.ts";
import type { Part } from "../process.ts";
import { duration, type Row, times } from "../row.ts";
import type { Findings, Stage } from "../stage.ts";
import { median } from "../stats.ts";

const WAITING = 10_000;

/** The median of a late turn and of an early one, after a run to warm up. */
async function lateAgainstEarly(part: Part, what: string, rounds: number, job: string): Promise<Row> {
  await part.ask(what);
  const samples: [number, number][] = [];
  while (samples.length < rounds) samples.push(await part.ask(what));
  const [first, last] = [median(samples.map(([ms]) => ms)), median(samples.map(([, ms]) => ms))];
  return {
    job,
    belay: duration(last),
    against: `Turn 10: ${duration(first)}`,
    result: times(last / first),
    target: "within 1.5x",
    met: last <= 1.5 * first,
  };
}

export async function growth({ start, storage, after, inngest, rounds }: Stage): Promise<Findings> {
  const folder = scratchFolder();
  after(folder.remove);
  const warm = await start("inside.ts", { BELAY_DATA_DIR: folder.path });
  const rows = [
    await lateAgainstEarly(warm, "warmTurns", 2 * rounds + 1, "The harness's time for turn 500, embedded"),
  ];
  const engines = { ...(inngest && { Inngest: inngest }), "the embedded driver": {} };
  for (const [name, engine] of Object.entries(engines)) {
    const cold = await start("inside.ts", { ...engine, ...(await storage()), BELAY_REQUEST_TIME: "1ms" });
    const job = `Turn 45, with a new request from ${name} for each and no cache`;
    rows.push(await lateAgainstEarly(cold, "coldTurns", rounds, job));
  }
  return { rows };
}

interface Held {
  timers: number;
  sweepMs: number;
}

export async function waiting({ start, storage, after }: Stage): Promise<Findings> {
  const env = await storage();
  const inside = await start("inside.ts", env);
  const { before, laterWakes, timers, sweepMs } = await inside.ask<
    Held & { before: Held; laterWakes: number }
  >("waiting", WAITING);
  const redis = await createClient({ url: env.REDIS_URL }).connect();
  after(() => redis.destroy());
  const leases = (await redis.keys("*:lease")).length;
  const added = Math.max(0, timers - before.timers);
  return {
    rows: [
      {
        job: "10,000 waiting runs hold",
        belay: `${laterWakes} scheduled events, ${added} timers, ${leases} leases`,
        against: "",
        result: "",
        target: "none each",
        met: laterWakes + added + leases === 0,
      },
      {
        job: "A sweep with 10,000 waiting and none due",
        belay: duration(sweepMs),
        against: `With none waiting: ${duration(before.sweepMs)}`,
        result: times(sweepMs / before.sweepMs),
        target: "within 1.5x",
        met: sweepMs <= 1.5 * before.sweepMs,
      },
    ],
  };
}
