import { count, times } from "../row.ts";
import type { Findings, Stage } from "../stage.ts";
import { sideBySide } from "../stats.ts";

/** Both send their events to a sink, so that the runs' own work is not charged to the intake. */
export async function intake({ start, storage, rounds }: Stage): Promise<Findings> {
  const sink = await start("sink.ts");
  const engine = {
    INNGEST_BASE_URL: await sink.ask<string>("url"),
    INNGEST_EVENT_KEY: "key",
    INNGEST_SIGNING_KEY: "ab".repeat(16),
  };
  const load = await start("peers/load.ts");
  async function rateOf(file: string): Promise<() => Promise<number>> {
    const server = await start(file, { ...engine, ...(await storage()) });
    const url = `${await server.ask<string>("url")}/hooks/desk`;
    await load.ask("rate", url);
    return () => load.ask<number>("rate", url);
  }
  const rate = await sideBySide(rounds, {
    belay: await rateOf("belay.ts"),
    bare: await rateOf("bare-route.ts"),
  });
  const ratio = rate.belay / rate.bare;
  return {
    rows: [
      {
        job: "Signed webhooks, 64 connections",
        belay: `${count(rate.belay)} a second`,
        against: `A bare Hono route: ${count(rate.bare)}`,
        result: times(ratio),
        target: "0.5x",
        met: ratio >= 0.5,
      },
    ],
  };
}
