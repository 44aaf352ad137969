import { agent, classifyHttp, defineApp, tool, webhook } from "belay-agents";
import { z } from "zod";
import type { Service } from "./fleet.ts";

async function fleet<T>(method: string, path: string, signal: AbortSignal): Promise<T> {
  const response = await fetch(`${process.env.FLEET_URL}${path}`, { method, signal });
  // `classifyHttp` reads the status.
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return response.json();
}

const services = (signal: AbortSignal): Promise<Service[]> => fleet("GET", "/services", signal);

const listServices = tool({
  name: "list_services",
  description: "Get every service, with its health and the end of its log.",
  effect: "read",
  input: z.object({}),
  run: (_input, { signal }) => services(signal),
});

const restartService = tool({
  name: "restart_service",
  description: "Restart a service. The requests that it is serving are dropped.",
  input: z.object({ service: z.string().regex(/^[a-z][a-z-]*$/) }),
  approval: { approvers: ["oncall"], expiresIn: "30m", remindAfter: "10m" },
  // Someone may have fixed it by hand while the card waited.
  recheck: async ({ service }, { signal }) =>
    !(await services(signal)).some(({ name, healthy }) => name === service && healthy) ||
    "It is healthy, and needs no restart.",
  run: ({ service }, { operationId, signal }) =>
    fleet("POST", `/services/${service}/restarts/${operationId}`, signal),
  async reconcile(_input, { operationId, signal }) {
    const result = (await services(signal)).find(({ restarts }) => restarts.includes(operationId));
    return result ? { happened: true, result } : { happened: false };
  },
  classify: classifyHttp,
});

export default defineApp({
  people: { oncall: { slack: process.env.ONCALL_MEMBER_ID } },
  agents: [
    agent({
      name: "oncall",
      model: "gpt-5.5",
      instructions:
        "You help with incidents in Slack. Look at the services before you answer. If one is stuck, say why " +
        "and restart it: a person will be asked first. End with two or three sentences of plain text.",
      tools: [listServices, restartService],
      // The card and the answer go to the thread of the mention.
      on: [webhook({ name: "slack", sender: "slack", secret: process.env.SLACK_SIGNING_SECRET })],
      budget: { usd: 0.5, turns: 10 },
    }),
  ],
});
