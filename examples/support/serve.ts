import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { serve } from "@hono/node-server";

export interface Served {
  url: string;
  stop(): Promise<void>;
}

/** Serves a Hono app, or anything else with a `fetch`, on a loopback port: a free one by default. */
export async function serveLocally(
  app: { fetch(request: Request): Response | Promise<Response> },
  port = 0,
): Promise<Served> {
  const server = serve({
    fetch: (request) => app.fetch(request),
    hostname: "127.0.0.1",
    port,
    overrideGlobalObjects: false,
  }) as Server;
  await once(server, "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async stop() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}
