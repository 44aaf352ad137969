import { type Context, Hono } from "hono";
import { z } from "zod";
import { SetupError } from "../../definitions/setup-error.ts";
import type { Actor } from "../../people/tokens.ts";
import { recordAction } from "../../records/audit.ts";
import { getRun } from "../../run/load.ts";
import type { Runtime } from "../../runtime.ts";
import { Refusal } from "../../util/refusal.ts";
import { authenticate, holdersOf } from "../auth.ts";
import { checkRequest, limitBody, REQUEST_LIMIT_MB, readJson } from "../body.ts";
import { openApiOf } from "../openapi.ts";
import { type Route, route } from "../route.ts";
import { agentRoutes } from "./agents.ts";
import { appRoutes } from "./app.ts";
import { approvalRoutes } from "./approvals.ts";
import { endedRunRoutes } from "./ended-runs.ts";
import { lessonRoutes } from "./lessons.ts";
import { recordRoutes } from "./records.ts";
import { runRoutes } from "./runs.ts";

/** Every route under /v1 but the capabilities' own. The OpenAPI document and the client's types come from it. */
export const API = {
  ...runRoutes,
  ...endedRunRoutes,
  ...recordRoutes,
  ...approvalRoutes,
  ...lessonRoutes,
  ...agentRoutes,
  ...appRoutes,
  "GET /openapi.json": route({
    summary: "Get this document.",
    role: "any",
    reply: z.record(z.string(), z.unknown()),
    handle: async ({ rt }): Promise<Record<string, unknown>> => openApiOf(rt, API),
  }),
} satisfies Record<string, Route>;

type Env = { Variables: { actor: Actor } };

export function apiRoutes(rt: Runtime, apiToken: string): Hono<Env> {
  const api = new Hono<Env>();
  const holders = holdersOf(rt, apiToken);
  api.use(async (c, next) => {
    c.set("actor", await authenticate(rt, holders, c));
    c.header("cache-control", "no-store");
    await next();
  });

  for (const [address, route] of Object.entries<Route>(API)) {
    const [method = "", path = ""] = address.split(" ");
    const limit = limitBody(route.limitMb ?? REQUEST_LIMIT_MB);
    api.on(method, path, async (c) => {
      const actor = c.get("actor");
      const param = (name: string): string => c.req.param(name) ?? "";
      await checkRole(rt, actor, route, param("id"));
      const query = route.query && checkRequest(route.query, c.req.query());
      if (route.body) await limit(c, async () => {});
      const body = route.body && (await readJson(c, route.body));
      const reply = await route.handle({ rt, actor, query, body, c, param });
      return isResponse(reply) ? reply : c.json(reply, route.status ?? 200);
    });
  }

  for (const agent of rt.agents.values()) {
    for (const { name, routes, routeSchemas = {} } of agent.use) {
      const [path, own] = [`/agents/${agent.name}/${name}`, routes?.(agent.store)];
      const served = own?.routes.map(({ method, path }) => `${method} ${path}`) ?? [];
      const stray = Object.keys(routeSchemas).find((address) => !served.includes(address));
      if (stray)
        throw new SetupError(`The capability "${name}" has a schema for "${stray}", and no such route.`);
      if (own) api.use(`${path}/*`, (c, next) => guardCapability(rt, c, next)).route(path, own);
    }
  }
  return api;
}

// By shape, since a server adapter may have replaced the global class.
const isResponse = (reply: unknown): reply is Response => typeof Object(reply).arrayBuffer === "function";

async function checkRole(
  rt: Runtime,
  actor: Actor,
  { role, own }: Pick<Route, "role" | "own">,
  runId = "",
): Promise<void> {
  if (actor.role === "operate" || actor.role === role || role === "any") return;
  if (own && actor.role === "start" && (await getRun(rt, runId)).startedBy === actor.name) return;
  const except = own && actor.role === "start" ? ", and did not start this run" : "";
  throw new Refusal(
    "forbidden",
    `This takes the role "${role}". The token "${actor.name}" has "${actor.role}"${except}.`,
  );
}

async function guardCapability(rt: Runtime, c: Context<Env>, next: () => Promise<void>): Promise<void> {
  const actor = c.get("actor");
  const isRead = c.req.method === "GET";
  await checkRole(rt, actor, { role: isRead ? "read" : "operate" });
  await next();
  if (!isRead && c.res.ok) await recordAction(rt, actor, c.req.method, c.req.path);
}
