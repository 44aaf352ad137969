// The plainest way to take a webhook durably: one write to the store, and one event.
import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { createClient } from "@redis/client";
import { Hono } from "hono";
import { Inngest } from "inngest";
import { listen, serveRequests } from "./process.ts";

const redis = await createClient({ url: process.env.REDIS_URL }).connect();
const inngest = new Inngest({ id: "bare" });
const app = new Hono().post("/hooks/desk", async (c) => {
  const id = crypto.randomUUID();
  await redis.set(id, await c.req.text());
  await inngest.send({ name: "bare/taken", data: { id } });
  return c.json({ id }, 202);
});
const url = await listen(createServer(getRequestListener(app.fetch)));
serveRequests({ url: async () => url });
