import { z } from "zod";
import { options } from "../../definitions/check.ts";
import { agentView, describeAgents } from "../../operate/agents.ts";
import { pauseAgent, resumeAgent } from "../../operate/pause.ts";
import { metrics, readMetrics } from "../../records/metrics.ts";
import { agentNamed } from "../../runtime.ts";
import { deliveryRecord, listDeliveries } from "../../triggers/deliveries.ts";
import { receiveEvent } from "../../triggers/events/receive.ts";
import { answer } from "../../triggers/routes.ts";
import { Refusal } from "../../util/refusal.ts";
import { EVENT_LIMIT_MB } from "../body.ts";
import { listOf, paging, route } from "../route.ts";

const eventRequest = options({
  name: z
    .string("name the event.")
    .refine((name) => !name.startsWith("belay/"), "only Belay sends belay/ events."),
  id: z.string().min(1).optional(),
  data: z.record(z.string(), z.unknown(), "give an object.").default({}),
});
const taken = z.object({ outcome: z.string(), id: z.string().optional() });
export const intake = taken.extend({ agents: z.array(taken.extend({ agent: z.string() })).optional() });
const paused = z.object({ paused: z.boolean() });

export const agentRoutes = {
  "GET /agents": route({
    summary: "List the agents and workflows, with their triggers and next slots.",
    role: "read",
    reply: listOf(agentView),
    handle: async ({ rt }) => ({ items: await describeAgents(rt), cursor: null }),
  }),

  "POST /agents/:name/pause": route({
    summary: "Pause an agent. Its events are kept, and its runs take no further step.",
    role: "operate",
    reply: paused,
    async handle({ rt, actor, param }) {
      await pauseAgent(rt, actor, agentNamed(rt, param("name")).name);
      return { paused: true };
    },
  }),

  "POST /agents/:name/resume": route({
    summary: "Let a paused agent work again.",
    role: "operate",
    reply: paused,
    async handle({ rt, actor, param }) {
      await resumeAgent(rt, actor, agentNamed(rt, param("name")).name);
      return { paused: false };
    },
  }),

  "GET /metrics": route({
    summary: "Get each day's jobs, exceptions, time and cost, for one agent or for all.",
    role: "read",
    query: options({
      agent: z.string().optional(),
      days: z.coerce.number<number>().int().min(1).max(366).default(30),
    }),
    reply: metrics,
    handle: ({ rt, query: { agent, days } }) =>
      readMetrics(rt, agent === undefined ? [...rt.agents.keys()] : [agentNamed(rt, agent).name], days),
  }),

  "POST /events": route({
    summary: "Send an event to the agents that listen for it.",
    role: "start",
    body: eventRequest,
    limitMb: EVENT_LIMIT_MB,
    status: 202,
    also: { 200: "It changed no run: it is a duplicate, or was filtered." },
    headers: { "Idempotency-Key": "Stands in for `id`." },
    reply: intake,
    async handle({ rt, actor, body, c }) {
      const { name, data, id = c.req.header("idempotency-key") } = body;
      if (!rt.events.has(name)) {
        const names = [...rt.events.keys()].join(", ") || "none";
        throw new Refusal("not_found", `No agent listens for this event. They listen for: ${names}.`);
      }
      return answer(c, await receiveEvent(rt, { name, data, id: id || crypto.randomUUID(), by: actor.name }));
    },
  }),

  "GET /deliveries": route({
    summary: "List what became of recent webhooks, slots and events.",
    role: "read",
    query: options({ ...paging.shape, trigger: z.string().optional() }),
    reply: listOf(deliveryRecord),
    handle: ({ rt, query }) => listDeliveries(rt, query),
  }),
};
