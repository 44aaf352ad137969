import { setTimeout as sleep } from "node:timers/promises";
import { JOBS, LONG } from "../job.ts";
import { count, duration, type Race, type Row, times } from "../row.ts";
import type { Findings, Stage } from "../stage.ts";
import { sideBySide } from "../stats.ts";
import { race } from "./race.ts";

type Traffic = { steps: number; bytes: number };

export async function inngest({ inngest: engine, start, storage, rounds }: Stage): Promise<Findings> {
  if (!engine)
    return {
      rows: [
        { job: "On Inngest", belay: "", against: "", result: "not run: set INNGEST_BASE_URL", target: "" },
      ],
    };
  const contestants = {
    Belay: await start("belay.ts", { ...engine, ...(await storage()) }),
    AgentKit: await start("peers/agentkit.ts", engine),
    "Plain steps": await start("peers/plain-steps.ts", engine),
  };
  const rows: Row[] = [];
  const races: Race[] = [];
  for (const job of JOBS) {
    const ms = await race(job, contestants, { rounds, warmUps: 1 });
    const [title, ratio, target] = [
      `${job.title}, on Inngest and Redis`,
      ms.AgentKit / ms.Belay,
      job === LONG ? 12 : 4,
    ];
    races.push({ title, times: ms });
    rows.push({
      job: title,
      belay: duration(ms.Belay),
      against: `AgentKit: ${duration(ms.AgentKit)}; plain steps: ${duration(ms["Plain steps"])}`,
      result: times(ratio),
      target: `${target}x`,
      met: ratio >= target,
    });
  }

  const own = await contestants.Belay.ask<Traffic>("traffic", LONG);
  const peer = await contestants.AgentKit.ask<Traffic>("traffic", LONG);
  for (const [key, job, target, share] of [
    ["steps", "Inngest steps, first job", "under a third", 1 / 3],
    ["bytes", "Bytes from the engine, first job", "under 1%", 0.01],
  ] as const) {
    const result = `${((100 * own[key]) / peer[key]).toPrecision(1)}%`;
    rows.push({
      job,
      belay: count(own[key]),
      against: `AgentKit: ${count(peer[key])}`,
      result,
      target,
      met: own[key] < share * peer[key],
    });
  }

  const ms = await sideBySide(10 * rounds + 1, {
    click: () => contestants.Belay.ask<number>("clickToTool"),
    // At a random moment, as the click is, since the engine polls its queue.
    event: () =>
      sleep(100 + Math.random() * 200).then(() => contestants["Plain steps"].ask<number>("eventToFunction")),
  });
  rows.push({
    job: "Approval click to tool start",
    belay: duration(ms.click),
    against: `The engine, from event to function: ${duration(ms.event)}`,
    result: times(ms.click / ms.event),
    target: "within 1.5x",
    met: ms.click <= 1.5 * ms.event,
  });
  return { rows, races };
}
