import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { type GetStepTools, Inngest } from "inngest";
import { serve } from "inngest/hono";
import { counted, countTraffic } from "../engine-traffic.ts";
import type { Job } from "../job.ts";
import { listen, serveRequests } from "../process.ts";
import { timeJob } from "../time-job.ts";

/** Serves `work` as an Inngest function with the SDK's defaults, and answers the benchmark's requests. */
export async function contestOnInngest(
  work: (input: string, step: GetStepTools<Inngest>) => Promise<unknown>,
): Promise<void> {
  const id = `bench-${crypto.randomUUID().slice(0, 8)}`;
  const inngest = new Inngest({ id });
  const waiting = new Map<string, (answer: unknown) => void>();
  const job = inngest.createFunction(
    { id: "job", triggers: [{ event: `${id}/job` }] },
    async ({ event, step }) => {
      waiting.get(event.data.key)?.(await work(event.data.input, step));
    },
  );
  const nothing = inngest.createFunction(
    { id: "nothing", triggers: [{ event: `${id}/nothing` }] },
    ({ event }) => waiting.get(event.data.key)?.(undefined),
  );
  const app = new Hono().all("/api/inngest", serve({ client: inngest, functions: [job, nothing] }));
  const url = await listen(createServer(getRequestListener(counted(async (request) => app.fetch(request)))));
  const synced = await fetch(`${url}/api/inngest`, { method: "PUT" });
  if (!synced.ok) throw new Error(await synced.text());

  async function call(name: string, input?: string): Promise<unknown> {
    const key = crypto.randomUUID();
    const answer = new Promise((resolve) => waiting.set(key, resolve));
    await inngest.send({ name: `${id}/${name}`, data: { key, input } });
    return answer;
  }
  const time = (given: Job): Promise<number> => timeJob(given, (input) => call("job", input));
  serveRequests({
    time,
    traffic: (given: Job) => countTraffic(() => time(given)),
    async eventToFunction() {
      const startedAt = performance.now();
      await call("nothing");
      return performance.now() - startedAt;
    },
  });
}
