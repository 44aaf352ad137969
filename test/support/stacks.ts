import { afterAll, beforeAll, onTestFinished } from "vitest";
import { deploy, newAppName } from "./deployment.ts";
import { realInngest, startDriverServer } from "./engine.ts";
import { startModelServer } from "./model-server.ts";
import { startMinio, startRedis } from "./services.ts";
import { startUpstashBridge } from "./upstash-bridge.ts";

const engineName = realInngest() ? "a real Inngest" : "the driver over HTTP";

export const STACKS = {
  embedded: { name: "embedded, on SQLite and a folder" },
  redis: { name: "embedded, on Upstash's API and MinIO", store: "upstash" },
  node: { name: `on Node, with ${engineName}, Redis and MinIO`, store: "tcp", engine: true },
  workerd: {
    name: `on workerd, with ${engineName}, Upstash's API and MinIO`,
    store: "upstash",
    engine: true,
    host: "workerd",
  },
};

/** Starts Redis and MinIO for the tests of a file or a group. */
export function useServices() {
  const services = {};
  beforeAll(async () => {
    [services.redis, services.minio] = await Promise.all([startRedis({ durable: true }), startMinio()]);
    services.bridge = await startUpstashBridge(services.redis.url);
  });
  afterAll(() => Promise.all(Object.values(services).map((service) => service.stop())));
  return services;
}

/** Deploys an app for one test, with a stand-in model server that follows `script`. */
export async function deployOn(stack, services, appFile, script, given = {}) {
  const APP_NAME = newAppName();
  const model = await startModelServer(script);
  const engine = stack.engine && (stack.engine === "driver" ? undefined : realInngest());
  const driver = stack.engine && !engine ? await startDriverServer(APP_NAME) : undefined;
  const store = stack.store === "tcp" ? { REDIS_URL: services.redis.url } : services.bridge?.env;
  const storage = stack.store && { ...store, ...services.minio.env };
  const app = await deploy(
    appFile,
    { APP_NAME, ...model.env, ...storage, ...(engine || driver)?.env, ...given },
    stack.host,
  );
  onTestFinished(async ({ task }) => {
    if (task.result?.state === "fail") console.log(app.server().output());
    await Promise.all([app.stop(), model.stop(), driver?.stop()]);
  });
  return { ...app, model, driver };
}
