import { setTimeout as sleep } from "node:timers/promises";
import { createClient } from "@redis/client";
import { LONG } from "../job.ts";
import { count } from "../row.ts";
import type { Findings, Stage } from "../stage.ts";

/** By Redis's own count. A round trip is one script, and the commands are those that the scripts run. */
export async function store({ start, storage, after }: Stage): Promise<Findings> {
  const env = await storage();
  const belay = await start("belay.ts", env);
  const redis = await createClient({ url: env.REDIS_URL }).connect();
  after(() => redis.destroy());
  async function cost(what: string, turns?: number): Promise<{ trips: number; commands: number }> {
    await redis.configResetStat();
    await belay.ask(what, { turns, runs: 1 });
    await sleep(200);
    const calls = [...(await redis.info("commandstats")).matchAll(/cmdstat_(\w+):calls=(\d+)/g)];
    const sum = (isScript: boolean): number =>
      calls.reduce(
        (total, [, name = "", made]) => total + (name.startsWith("eval") === isScript ? Number(made) : 0),
        0,
      );
    return { trips: sum(true), commands: sum(false) };
  }
  await cost("time", 1);
  const [short, long] = [await cost("time", 5), await cost("time", LONG.turns)];
  const approved = await cost("clickToTool");
  const perTurn = (long.trips - short.trips) / (LONG.turns - 5);
  const perRun = ({ trips, commands }: typeof long): string =>
    `${count(trips)} scripts, which run ${count(commands)} commands`;
  return {
    rows: [
      {
        job: "Store round trips a turn of reads",
        belay: perTurn.toFixed(1),
        against: "",
        result: "",
        target: "at most 3",
        met: perTurn <= 3,
      },
      { job: "Redis, for a run of 5 turns", belay: perRun(short), against: "", result: "", target: "" },
      { job: "Redis, for a run of 50 turns", belay: perRun(long), against: "", result: "", target: "" },
      {
        job: "Redis, for a run with one approved write",
        belay: perRun(approved),
        against: "",
        result: "",
        target: "",
      },
    ],
  };
}
