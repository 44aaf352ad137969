import { once } from "node:events";
import { serve } from "@hono/node-server";
import { embeddedDriver } from "../../functions/embedded.ts";

const SWEEP_EVERY_MS = 1000;

/** The real Inngest server that `INNGEST_BASE_URL` names, if it names one. */
export function realInngest() {
  const { INNGEST_BASE_URL, INNGEST_EVENT_KEY, INNGEST_SIGNING_KEY } = process.env;
  return INNGEST_BASE_URL
    ? { env: { INNGEST_BASE_URL, INNGEST_EVENT_KEY, INNGEST_SIGNING_KEY }, async stop() {} }
    : undefined;
}

/**
 * The embedded driver behind HTTP, where an app takes it for Inngest. `steps` holds each step that the
 * app reports. Its cron for the sweep ticks every second.
 */
export async function startDriverServer(appName) {
  const steps = [];
  const driver = embeddedDriver({
    now: Date.now,
    log() {},
    async call(request) {
      const response = await fetch(request.url, {
        method: "POST",
        headers: request.headers,
        body: await request.text(),
      });
      if (response.status === 206)
        steps.push(...(await response.clone().json()).filter(({ op }) => op === "StepRun"));
      return response;
    },
  });
  const server = serve({
    hostname: "127.0.0.1",
    port: 0,
    overrideGlobalObjects: false,
    async fetch(request) {
      const body = await request.text();
      if (request.url.includes("/checkpoint/")) steps.push(...JSON.parse(body).steps);
      return driver.fetch(request.url, { body });
    },
  });
  await once(server, "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  const tick = JSON.stringify([{ name: "inngest/scheduled.timer", data: { to: `${appName}-sweep` } }]);
  const cron = setInterval(() => driver.fetch(`${url}/e/key`, { body: tick }), SWEEP_EVERY_MS);
  return {
    env: { INNGEST_BASE_URL: url, INNGEST_EVENT_KEY: "key", INNGEST_SIGNING_KEY: driver.signingKey },
    steps,
    async stop() {
      clearInterval(cron);
      driver.stop();
      server.close().closeAllConnections();
    },
  };
}
