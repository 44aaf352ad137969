import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { bundleWorker } from "../../test/support/bundle.ts";
import { clientFor, newAppName } from "../../test/support/deployment.ts";
import { startDriverServer } from "../../test/support/engine.ts";
import { freePort } from "../../test/support/ports.ts";
import { ROOT } from "../../test/support/process.ts";
import { startUpstashBridge } from "../../test/support/upstash-bridge.ts";
import { startWorkerd } from "../../test/support/workerd.ts";
import { ANSWER, inputFor } from "../job.ts";
import type { Findings, Stage } from "../stage.ts";

const [RUNS, TURNS] = [20, 100];
const MB = 2 ** 20;

/** The most that the isolate's heap and buffers held, garbage included, by its inspector, until `work` is done. */
async function peakMemory(port: number, work: () => Promise<unknown>): Promise<number> {
  const [{ webSocketDebuggerUrl }] = await (await fetch(`http://127.0.0.1:${port}/json`)).json();
  const socket = new WebSocket(webSocketDebuggerUrl);
  await once(socket, "open");
  let peak = 0;
  socket.addEventListener("message", ({ data }) => {
    const { usedSize = 0, backingStorageSize = 0 } = JSON.parse(data).result ?? {};
    peak = Math.max(peak, usedSize + backingStorageSize);
  });
  const asking = setInterval(
    () => socket.send(JSON.stringify({ id: 1, method: "Runtime.getHeapUsage" })),
    100,
  );
  await work().finally(() => {
    clearInterval(asking);
    socket.close();
  });
  if (peak === 0) throw new Error("The inspector gave no figure.");
  return peak;
}

export async function worker({ storage, after }: Stage): Promise<Findings> {
  const { gzippedBytes } = await bundleWorker(ROOT);
  const { REDIS_URL, ...env } = await storage();
  const APP_NAME = newAppName();
  const [bridge, driver] = [await startUpstashBridge(REDIS_URL), await startDriverServer(APP_NAME)];
  const [port, inspectorPort] = [await freePort(), await freePort()];
  const url = `http://127.0.0.1:${port}`;
  const own = { BELAY_API_TOKEN: "token", BELAY_SECRET: "secret", BELAY_PUBLIC_URL: url };
  const workerd = await startWorkerd(
    await bundleWorker(ROOT, ["bench/worker.ts"]),
    { APP_NAME, ...own, ...env, ...bridge.env, ...driver.env },
    { port, inspectorPort },
  );
  for (const stop of [bridge.stop, driver.stop, workerd.kill]) after(stop);
  const app = clientFor(url, own);
  await app.sync();

  async function runAll(): Promise<void> {
    const ids = await Promise.all(Array.from({ length: RUNS }, () => app.start("reader", inputFor(TURNS))));
    // By the brief rows, since reading each run again and again would add to the memory that is measured.
    while ((await app.api("/search")).items.some(({ endedAt }: { endedAt?: string }) => !endedAt))
      await sleep(500);
    for (const id of ids) if ((await app.ended(id)).output !== ANSWER) throw new Error(`${id} was not done.`);
  }
  const peak = await peakMemory(inspectorPort, runAll);
  return {
    rows: [
      {
        job: "The Worker, gzipped, without the shell",
        belay: `${Math.round(gzippedBytes / 1024)} KB`,
        against: "",
        result: "",
        target: "under 1 MB",
        met: gzippedBytes < MB,
      },
      {
        job: `The Worker's peak heap, with ${RUNS} runs of ${TURNS} turns at once`,
        belay: `${Math.round(peak / MB)} MB`,
        against: "",
        result: "",
        target: "within 128 MB",
        met: peak <= 128 * MB,
      },
    ],
  };
}
