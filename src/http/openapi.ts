import { z } from "zod";
import type { Runtime } from "../runtime.ts";
import { STATUS } from "../util/refusal.ts";
import { intake } from "./api/agents.ts";
import { EVENT_LIMIT_MB, REQUEST_LIMIT_MB } from "./body.ts";
import { components, type Json } from "./openapi-schemas.ts";
import type { Route } from "./route.ts";

/** A route as the document needs it. One without a role takes no token. */
type Described = Omit<Route, "handle" | "role"> & Partial<Pick<Route, "role">>;

const PARAMETER = /:(\w+)(?:\{[^}]*\})?/g;
const CODES = { ...STATUS, internal: 500 };

const failure = z.object({
  error: z.object({
    code: z.string().describe(
      Object.entries(CODES)
        .map(([code, status]) => `${code} (${status})`)
        .join(", "),
    ),
    message: z.string().describe("What is wrong, for a person to read."),
  }),
});

const WITHOUT_TOKEN: Record<string, Described> = {
  "GET /healthz": { summary: "Say whether the app is ready.", reply: z.object({ ok: z.boolean() }) },
  "POST /hooks/:name": {
    summary:
      "Deliver a webhook. Its credential is its sender's signature, and a sender may get its own reply.",
    body: z.unknown().describe("The sender's payload."),
    limitMb: EVENT_LIMIT_MB,
    status: 202,
    also: { 200: "It changed no run, or its sender takes no other status." },
    reply: intake,
  },
};

const documents = new WeakMap<Runtime, Json>();

/** The OpenAPI 3.1 document of an app's routes. It is made when it is first asked for. */
export function openApiOf(rt: Runtime, table: Record<string, Route>): Json {
  const document = documents.get(rt) ?? describeApi(rt, table);
  documents.set(rt, document);
  return document;
}

function describeApi(rt: Runtime, table: Record<string, Route>): Json {
  const [requests, replies] = [components("input"), components("output")];
  const json = (schema: Json): Json => ({ "application/json": { schema } });
  const failed = (description: string): Json => ({
    description,
    content: json(replies.refer(failure, "Error")),
  });
  const under = [...Object.entries<Described>(table), ...capabilityRoutes(rt)];
  const all = [
    ...under.map(([at, route]) => [at.replace(" ", " /v1"), route] as const),
    ...Object.entries(WITHOUT_TOKEN),
  ];

  const paths: Record<string, Json> = {};
  for (const [address, route] of all) {
    const [verb = "", path = ""] = address.split(" ");
    const method = verb.toLowerCase();
    const { summary, role, own, body, reply, status = 200, also = {}, limitMb = REQUEST_LIMIT_MB } = route;
    const name = nameOf(path);
    const content =
      typeof reply === "string"
        ? { [reply]: {} }
        : json(replies.refer(reply, `${capital(method)}${name}Reply`));
    const successes = Object.entries({ [status]: status === 202 ? "Stored." : "Done.", ...also }).map(
      ([code, description]) => [code, code === "204" ? { description } : { description, content }],
    );
    const template = path.replace(PARAMETER, "{$1}");
    paths[template] = {
      ...paths[template],
      [method]: {
        operationId: `${method}${name}`,
        summary,
        description: role && describeRole(role, own),
        "x-role": role,
        security: role ? [{ token: [] }] : [],
        parameters: parametersOf(path, route),
        requestBody: body && {
          description: `At most ${limitMb} MB.`,
          required: !body.safeParse(undefined).success,
          content: json(requests.refer(body, `${capital(method)}${name}Request`)),
        },
        responses: {
          ...Object.fromEntries(successes),
          "4XX": { $ref: "#/components/responses/Refused" },
          "5XX": { $ref: "#/components/responses/Failed" },
        },
      },
    };
  }
  const responses = {
    Refused: failed("The request was turned down, and changed nothing."),
    Failed: failed("The app failed on the request. After a 503, try again."),
  };
  return {
    openapi: "3.1.0",
    info: { title: `Belay: ${rt.app.name}`, version: "1" },
    servers: [{ url: rt.publicUrl }],
    paths,
    components: {
      schemas: { ...replies.schemas(), ...requests.schemas() },
      responses,
      securitySchemes: {
        token: {
          type: "http",
          scheme: "bearer",
          description: "BELAY_API_TOKEN, or one of the app's tokens.",
        },
      },
    },
  };
}

/** Of a route that its capability does not describe, only the address and the role are known. */
function capabilityRoutes({ agents }: Runtime): [string, Described][] {
  return [...agents.values()].flatMap((agent) =>
    agent.use.flatMap(({ name, routes, routeSchemas }) =>
      (routes?.(agent.store).routes ?? [])
        .filter(({ method }) => method !== "ALL")
        .map(({ method, path }): [string, Described] => [
          `${method} /agents/${agent.name}/${name}${path.replace(/\/$/, "")}`,
          {
            summary: `A route of the capability "${name}".`,
            role: method === "GET" ? "read" : "operate",
            reply: "*/*",
            ...routeSchemas?.[`${method} ${path}`],
          },
        ]),
    ),
  );
}

const capital = (word: string): string => word.charAt(0).toUpperCase() + word.slice(1);

/** "/v1/runs/:id/trace" gives "RunsByIdTrace". */
const nameOf = (path: string): string =>
  path.replace(/^\/v1/, "").replace(PARAMETER, "by/$1").split(/\W+/).map(capital).join("");

function describeRole(role: Route["role"], own = false): string {
  if (role === "any") return "It takes any token.";
  const roles = role === "operate" ? '"operate"' : `"${role}" or "operate"`;
  return `It takes the role ${roles}${own ? ', or "start" for a run that the token started' : ""}.`;
}

/** Puts each part that has an id where it is used. */
function inOnePiece({ $defs = {}, ...whole }: z.core.JSONSchema.JSONSchema): z.core.JSONSchema.JSONSchema {
  const inline = (_key: string, value: unknown): unknown => {
    const { $ref, ...rest } = Object(value);
    return typeof $ref === "string" ? { ...$defs[$ref.replace("#/$defs/", "")], ...rest } : value;
  };
  return JSON.parse(JSON.stringify(whole), inline);
}

function parametersOf(path: string, { query, headers = {} }: Described): Json[] {
  const schema = { type: "string" };
  const { properties = {}, required = [] } = query ? inOnePiece(z.toJSONSchema(query, { io: "input" })) : {};
  return [
    ...[...path.matchAll(PARAMETER)].map(([, name]) => ({ name, in: "path", required: true, schema })),
    ...Object.entries(properties).map(([name, own]) => {
      const { description, ...schema } = Object(own);
      return { name, in: "query", required: required.includes(name), description, schema };
    }),
    ...Object.entries(headers).map(([name, description]) => ({ name, in: "header", description, schema })),
  ];
}
