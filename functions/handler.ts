import { type ExecutionContext, Hono } from "hono";
import { Inngest, type InngestFunction } from "inngest";
import { serve } from "inngest/hono";
import type { App } from "../src/definitions/app.ts";
import type { Env } from "../src/definitions/setup-error.ts";
import { limitBody, REQUEST_LIMIT_MB } from "../src/http/body.ts";
import { routes } from "../src/http/routes.ts";
import { createRuntime, type Runtime, type Services } from "../src/runtime.ts";
import type { InngestSettings, Settings } from "../src/settings.ts";
import { runDueSchedules } from "../src/triggers/schedules/scheduler.ts";
import { gathering } from "../src/util/batches.ts";
import { SECOND } from "../src/util/duration.ts";
import type { Log } from "../src/util/log.ts";
import { isLoopback } from "../src/util/loopback.ts";
import { Refusal } from "../src/util/refusal.ts";
import { describeError } from "../src/util/text.ts";
import { withTimeout } from "../src/util/time.ts";
import { wakeOutgrown } from "../src/workflows/outgrown.ts";
import { eventFor } from "./events.ts";
import { createFunctions } from "./functions.ts";

export interface HandlerOptions
  extends Omit<Services, "signal" | "publish" | "sync" | "stepMs" | "secret" | "publicUrl" | "slack"> {
  env: Env;
  settings: Settings;
  /** A real Inngest, or the embedded driver. */
  engine: InngestSettings & { fetch?: typeof fetch };
}

export interface Handler {
  /** A Worker passes its execution context, so that work can outlast a reply. */
  fetch(request: Request, context?: ExecutionContext): Promise<Response>;
  runtime: Runtime;
  functions: InngestFunction.Any[];
  /** Tells the engine of the app's functions. */
  sync(): Promise<void>;
  /** Hands each run on at its next step. Resolves once no request from the engine is under way. */
  drain(): Promise<void>;
}

/** A webhook's sender waits about this long, and the sweep makes up for a wake that is lost. */
const SIGNAL_TIMEOUT_MS = 2.5 * SECOND;
/** Wakes in one request, which keeps it far under the size that Inngest takes. */
const MAX_GATHERED = 200;
/** Inngest Cloud refuses to sync a limit above the plan's, which is 5 on the free one. */
const DEFAULT_CONCURRENCY = { cloud: 5, elsewhere: 25 };

/** The whole app as a fetch handler: its routes, and its functions at /api/inngest. */
export function createHandler(app: App, { env, settings, engine, ...services }: HandlerOptions): Handler {
  const { dev, serveUrl, ...connection } = engine;
  const inngest = new Inngest({
    id: app.name,
    isDev: dev,
    ...connection,
    checkpointing: { maxRuntime: settings.requestMs },
    logger: sdkLogger(services.log),
    aiMetadata: false,
  });

  async function send(events: { name: string; id?: string; ts?: number; data: object }[]): Promise<boolean> {
    if (events.length === 0) return true;
    // The SDK would stamp them by the machine's clock, which in a test is not the app's.
    const stamped = events.map((event) => ({ ...event, ts: event.ts ?? services.now() }));
    try {
      await withTimeout(SIGNAL_TIMEOUT_MS, () => inngest.send(stamped));
      return true;
    } catch (error) {
      services.log("warn", "Inngest did not take an event. The sweep will send it again.", {
        cause: describeError(error),
      });
      return false;
    }
  }

  let stopping = false;
  const runtime: Runtime = createRuntime(app, env, {
    ...services,
    signal: gathering((signals) => send(signals.map((each) => eventFor(app, each))), MAX_GATHERED),
    publish: (event) => send([event]),
    sync: () => sync().then(beginSchedules),
    stepMs: () => (stopping ? 0 : settings.requestMs / 2),
    secret: settings.secret,
    publicUrl: settings.publicUrl,
    slack: settings.slack,
    telemetry: settings.telemetry,
  });
  const functions = createFunctions(inngest, runtime, {
    concurrency: DEFAULT_CONCURRENCY[dev || engine.baseUrl ? "elsewhere" : "cloud"],
    stopping: () => stopping,
  });
  const { origin, pathname } = new URL(serveUrl);
  const served = { client: inngest, functions, serveOrigin: origin, servePath: pathname };
  const signedOnly = serve({ ...served, enableUnauthedSync: false });

  async function sync(): Promise<void> {
    // This second handler takes an unsigned request, and so is never mounted.
    const unsigned = new Hono().put("*", serve({ ...served, enableUnauthedSync: true }));
    const response = await unsigned.request(serveUrl, { method: "PUT" });
    if (!response.ok)
      throw new Refusal("unavailable", `Inngest did not take the app's functions: ${await response.text()}`);
    await wakeOutgrown(runtime);
  }

  /** A Worker has no start-up, and its first sweep may be ten minutes after the deploy. */
  async function beginSchedules(): Promise<void> {
    runtime.schedulerMemory.lookAt = 0;
    await runDueSchedules(runtime);
  }

  const underWay = new Set<Promise<unknown>>();
  const hono = routes(runtime, settings.apiToken);
  hono.all("/api/inngest", limitBody(REQUEST_LIMIT_MB), async (c) => {
    const unsigned = new Refusal("unauthorized", "Only Inngest can call this, with a signed request.");
    if (!(dev ? isFromThisMachine(c.req.raw) : c.req.header("x-inngest-signature"))) throw unsigned;
    const response = signedOnly(c);
    underWay.add(response);
    try {
      const answer = await response;
      if (c.req.method === "PUT" && answer.ok) await Promise.all([beginSchedules(), wakeOutgrown(runtime)]);
      return answer;
    } catch (error) {
      // The SDK parses the body before it checks the signature.
      throw error instanceof SyntaxError ? unsigned : error;
    } finally {
      underWay.delete(response);
    }
  });

  return {
    fetch: async (request, context) => hono.fetch(request, undefined, context),
    runtime,
    functions,
    sync,
    async drain() {
      stopping = true;
      while (underWay.size > 0) await Promise.allSettled(underWay);
    },
  };
}

/** A proxy, a tunnel or a web page can reach a loopback port too. Each gives itself away by a header. */
function isFromThisMachine({ url, headers }: Request): boolean {
  return (
    isLoopback(new URL(url).hostname) &&
    !["forwarded", "x-forwarded-for", "origin"].some((name) => headers.has(name))
  );
}

function sdkLogger(log: Log): Record<"debug" | "info" | "warn" | "error", (...parts: unknown[]) => void> {
  const at =
    (level: "warn" | "error") =>
    (...parts: unknown[]): void =>
      log(level, `Inngest SDK: ${parts.map((part) => describeError(Object(part).err ?? part)).join(" ")}`);
  return { debug() {}, info() {}, warn: at("warn"), error: at("error") };
}
