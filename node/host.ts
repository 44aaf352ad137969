import pLimit from "p-limit";
import { type Driver, embeddedDriver } from "../functions/embedded.ts";
import { createHandler, type Handler, type HandlerOptions } from "../functions/handler.ts";
import type { App } from "../src/definitions/app.ts";
import { keepHouse } from "../src/operate/housekeeping.ts";
import { recoverAfterRestart } from "../src/run/recover.ts";
import { sweep } from "../src/run/sweep.ts";
import { MINUTE, SECOND } from "../src/util/duration.ts";
import { describeError } from "../src/util/text.ts";

const SWEEP_EVERY_MS = 2 * SECOND;
const PARALLEL_READS = 32;
/** Never resolved: the driver answers the SDK's requests in this process. */
const EMBEDDED_URL = "http://embedded.invalid";

export interface Host {
  handler: Handler;
  /** Absent with a real Inngest. */
  driver?: Driver;
  /** Sweeps now, once the sweep that is under way is over. Rejects if it fails. */
  sweep(): Promise<number>;
  /** Likewise for retention and the archive. */
  keepHouse(): Promise<void>;
  /** Lets the steps that are under way finish, then closes the store. */
  close(): Promise<void>;
}

/** Runs an app in this process: its engine, unless Inngest is set, and its sweep. */
export async function startHost(
  app: App,
  options: Omit<HandlerOptions, "engine" | "parallelReads">,
): Promise<Host> {
  const { settings, now, log, store } = options;
  let driver: Driver | undefined;
  let engine: HandlerOptions["engine"] | undefined = settings.inngest;
  if (!engine) {
    driver = embeddedDriver({ call: (request) => handler.fetch(request), now, log });
    const { fetch, signingKey } = driver;
    engine = {
      dev: false,
      baseUrl: EMBEDDED_URL,
      eventKey: "embedded",
      signingKey,
      fetch,
      serveUrl: `${EMBEDDED_URL}/api/inngest`,
    };
  }
  const handler = createHandler(app, { ...options, engine, parallelReads: PARALLEL_READS });
  if (driver) await handler.sync();
  if (!settings.redis) await recoverAfterRestart(handler.runtime);

  // Inngest may start after the app does, so the sync is tried with every sweep until it works.
  let synced = driver !== undefined;
  const inTurn = pLimit(1);
  const sweepInTurn = (): Promise<number> => inTurn(() => sweep(handler.runtime));
  const stopSweeping = repeat(SWEEP_EVERY_MS, log, async () => {
    if (!synced) await handler.sync();
    synced = true;
    await sweepInTurn();
  });

  const alone = pLimit(1);
  const tidy = (): Promise<void> => alone(async () => void (await keepHouse(handler.runtime)));
  const stopTidying = repeat(MINUTE, log, tidy);

  return {
    handler,
    keepHouse: tidy,
    driver,
    sweep: sweepInTurn,
    async close() {
      driver?.stop();
      await Promise.all([stopSweeping(), stopTidying(), handler.drain()]);
      await store.close();
    },
  };
}

/** Runs `task` now and then at intervals. A fault is logged when it begins or changes, not every time. */
function repeat(everyMs: number, log: HandlerOptions["log"], task: () => Promise<void>): () => Promise<void> {
  let running: Promise<void> | undefined;
  let lastFault: string | undefined;
  const attempt = async (): Promise<void> => {
    const fault = await task().then(() => undefined, describeError);
    if (fault && fault !== lastFault)
      log("warn", "The sweep failed, and will be tried again.", { cause: fault });
    lastFault = fault;
    running = undefined;
  };
  const tick = (): void => {
    running ??= attempt();
  };
  const timer = setInterval(tick, everyMs);
  tick();
  return async () => {
    clearInterval(timer);
    await running;
  };
}
