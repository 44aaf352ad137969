import { setImmediate as realTurn } from "node:timers/promises";
import { getRun } from "../../src/run/load.ts";
import { readCache } from "../../src/run/read-cache.ts";
import type { Runtime } from "../../src/runtime.ts";
import { HOUR } from "../../src/util/duration.ts";
import { simulatedApp } from "./app.ts";
import { checkApprovals } from "./checks/approvals.ts";
import { checkDailyBudget, checkReservations, checkRunBudget } from "./checks/budgets.ts";
import { checkCancel } from "./checks/cancels.ts";
import { checkDone } from "./checks/done.ts";
import { checkEvents, checkPayloads, checkThread } from "./checks/events.ts";
import { checkSealed, checkWaits } from "./checks/progress.ts";
import { checkResults } from "./checks/results.ts";
import { checkKeys, checkReport, checkSettling, checkWrites } from "./checks/writes.ts";
import { Engine } from "./engine.ts";
import { receiveNotice } from "./people.ts";
import { scriptedProvider } from "./provider.ts";
import type { Schedule } from "./schedule.ts";
import { interrupt, sendEvent, sendPayloads } from "./senders.ts";
import { serviceFunctions } from "./service.ts";
import { noteSituations } from "./situations.ts";
import { type Sabotage, Storage } from "./storage.ts";
import { World } from "./world.ts";

/** Plays one schedule on the real run code until nothing is left to happen, and checks the books. */
export async function simulate(
  schedule: Schedule,
  { sabotage, history }: { sabotage?: Sabotage; history?: string[] } = {},
): Promise<Pick<World, "reached" | "violations">> {
  // Lets the rest of the process run now: it gets no turn while the globals are replaced.
  await realTurn();
  const world = new World(schedule, history);
  const storage = new Storage(world, sabotage);
  try {
    const app = simulatedApp(world, scriptedProvider(world), (tool) => serviceFunctions(world, tool));
    const engine: Engine = new Engine(world, storage, app, (notice) =>
      world.host.request("notify", () => receiveNotice(world, engine, notice)),
    );
    storage.onAppend = (runId, journal) => interrupt(world, engine, runId, journal);
    for (const [event, plan] of schedule.events.entries()) {
      sendEvent(world, engine, event, plan);
      if (schedule.shape === "a workflow that waits") sendPayloads(world, engine, event, plan);
    }

    // All that reading a run takes.
    const reader = {
      store: storage.store,
      blobs: storage.blobs,
      now: () => world.now,
      states: readCache(),
    } as Runtime;
    world.at(world.faultsEndAt + HOUR, () =>
      checkWaits(world, reader).catch((error) =>
        world.violate("only storage errors escape the engine", error.stack),
      ),
    );
    await world.play();
    await checkBooks(world, reader).catch((error) =>
      world.violate("only storage errors escape the engine", error.stack),
    );
    return world;
  } finally {
    world.restore();
    await storage.store.close();
  }
}

async function checkBooks(world: World, reader: Runtime): Promise<void> {
  (world.schedule.shape === "a thread" ? checkThread : checkEvents)(world);
  checkDailyBudget(world);
  checkKeys(world);
  for (const [runId, journal] of world.books.journals) {
    const calls = world.books.callsOf([runId]);
    const family = world.books.familyOf(runId);
    for (const call of calls) {
      checkWrites(world, call);
      checkSettling(world, call, journal);
      checkApprovals(world, call, journal);
    }
    checkRunBudget(world, runId, family);
    checkReservations(world, runId, journal);
    checkCancel(world, runId, calls, journal);
    checkDone(world, runId, journal);
    if (world.schedule.shape === "a workflow that waits") checkPayloads(world, runId, journal);
    checkResults(world, runId, journal);
    await checkSealed(world, reader, runId, journal);
    if (journal.at(-1)?.entry.type === "run.ended")
      checkReport(world, world.books.callsOf(family), (await getRun(reader, runId)).report);
    noteSituations(world, journal);
  }
}
