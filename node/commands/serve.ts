import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { SetupError } from "../../src/definitions/setup-error.ts";
import type { Settings } from "../../src/settings.ts";
import { SECOND } from "../../src/util/duration.ts";
import { consoleLog } from "../../src/util/log.ts";
import { describeError } from "../../src/util/text.ts";
import { sleep } from "../../src/util/time.ts";
import { loadApp } from "../config.ts";
import { devSecrets } from "../dev-secrets.ts";
import { type RunningApp, start } from "../index.ts";
import { withOutbox } from "../outbox.ts";
import { dataDir, ensureDataDir } from "../storage.ts";

export interface ServeOptions {
  config: string;
  port: number;
  host: string;
  /** Set by `belay dev`. */
  outbox?: boolean;
}

/** Under the 30 seconds after which most hosts send SIGKILL. What is cut off then is taken over. */
const SHUTDOWN_MS = 25 * SECOND;

export async function serve({ config, port, host, outbox }: ServeOptions): Promise<void> {
  if (outbox) {
    for (const [name, value] of Object.entries(devSecrets(ensureDataDir(process.env))))
      process.env[name] ||= value;
  }
  const app = await loadApp(config);
  // One tool's stray promise must not cut off every other run's writes.
  process.on("unhandledRejection", (error) =>
    consoleLog("error", "A promise was rejected, and nothing awaited it.", {
      cause: describeError(error),
      stack: Object(error).stack,
    }),
  );
  // The port comes first, since the app's links hold it and `--port 0` leaves it to the system.
  const ready = Promise.withResolvers<RunningApp>();
  const server = createServer(getRequestListener(async (request) => (await ready.promise).fetch(request)));
  const listening = await listen(server, host, port);
  const notify = outbox ? withOutbox(dataDir(process.env), app.notify) : app.notify;
  const running = await start(app, { listening, notify, outbox });
  ready.resolve(running);

  // "disconnect" is `belay dev` going away. The handlers stay, since Ctrl-C reaches both and so comes twice.
  const stop = new Promise((resolve) => {
    for (const event of ["SIGTERM", "SIGINT", "disconnect"]) process.on(event, resolve);
  });
  console.log(`Belay is listening on ${listening} (${describeServices(running.settings)})`);
  console.log(`The console is at ${running.settings.publicUrl}/ (sign in with BELAY_API_TOKEN)`);
  if (!(notify || running.settings.slack || running.settings.mail) && Object.keys(app.people).length > 0) {
    console.log(
      "Neither Slack nor mail is set up, so nobody is sent their approval links. Make one with: belay link",
    );
  }
  await stop;
  const requestsAnswered = new Promise((resolve) => server.close(resolve));
  const closed = running.close();
  console.log("Stopping, once the calls that are under way have finished.");
  await Promise.race([closed, sleep(SHUTDOWN_MS)]);
  // Event streams never end by themselves.
  server.closeIdleConnections();
  await Promise.race([requestsAnswered, sleep(SECOND / 2)]);
  process.exit(0);
}

async function listen(server: Server, host: string, port: number): Promise<string> {
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    throw new SetupError(
      `Can't listen on ${host}, port ${port}: ${describeError(error)}. Pick another --port or --host.`,
    );
  }
  return `http://${host.includes(":") ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
}

function describeServices({ inngest, redis, s3 }: Settings): string {
  const engine = inngest ? "Inngest" : "embedded driver";
  return [engine, redis ? "Redis" : "SQLite", s3 ? "S3" : `files in ${dataDir(process.env)}`].join(", ");
}
