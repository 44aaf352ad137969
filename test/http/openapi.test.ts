import { Validator } from "@seriousme/openapi-schema-validator";
import Ajv from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { agent, capability, defineApp, memory } from "belay-agents";
import { createClient } from "belay-agents/client";
import { scriptedModel, testApp } from "belay-agents/testing";
import { Hono } from "hono";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { API } from "../../src/http/api/index.ts";
import { routes } from "../../src/http/routes.ts";
import shop from "../cli/shop.config.ts";

vi.mock("../../src/http/routes.ts", { spy: true });

async function described(definition) {
  const app = await testApp(definition);
  onTestFinished(app.close);
  return { app, document: await (await app.api("/v1/openapi.json")).json() };
}
const template = (path) => path.replace(/:(\w+)(\{.*\})?/g, "{$1}");

test("the document is valid OpenAPI 3.1, and has every route that is served for programs", async () => {
  const keeper = agent({
    name: "keeper",
    model: scriptedModel([]),
    instructions: "Help.",
    use: [memory({ scope: "agent" })],
  });
  const { document } = await described(defineApp({ agents: [keeper] }));
  expect(await new Validator().validate(structuredClone(document))).toEqual({ valid: true });

  const served = routes.mock.results
    .at(-1)
    .value.routes.filter(({ method, path }) => method !== "ALL" && /^\/(v1|hooks|healthz)/.test(path));
  const operations = Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, { operationId }]) => ({
      at: `${method.toUpperCase()} ${path}`,
      operationId,
    })),
  );
  expect(operations.map(({ at }) => at).sort()).toEqual(
    served.map(({ method, path }) => `${method} ${template(path)}`).sort(),
  );
  expect(new Set(operations.map(({ operationId }) => operationId)).size).toBe(operations.length);
  expect(document.paths["/v1/runs"].post).toMatchObject({
    "x-role": "start",
    parameters: [{ name: "Idempotency-Key" }],
  });
  const remembered = document.paths["/v1/agents/keeper/memory"];
  const reply = remembered.get.responses[200].content["application/json"].schema.$ref.split("/").at(-1);
  expect(document.components.schemas[reply].properties.items.items.required).toContain("text");
  expect(remembered.delete.parameters).toMatchObject([{ name: "key", required: true }]);
  expect(document.paths["/healthz"].get.security).toEqual([]);
  expect(document.components.schemas.Run.properties.report).toEqual({ $ref: "#/components/schemas/Report" });
});

test("real requests and replies of every JSON route fit the document", async () => {
  const { app, document } = await described(shop);
  const ajv = addFormats(new Ajv({ strict: false, formats: { base64: true } }));
  // Closed here, so that a field that the document lacks is a failure.
  const close = (_, value) =>
    value?.type === "object" && value.properties ? { additionalProperties: false, ...value } : value;
  ajv.addSchema({ components: JSON.parse(JSON.stringify(document.components), close) }, "api");
  const fit = ({ $ref }, value, what) =>
    expect(ajv.validate(`api${$ref}`, value) || ajv.errorsText(), what).toBe(true);
  const schemaIn = ({ content }) => content["application/json"].schema;
  const named = (name) => ({ $ref: `#/components/schemas/${name}` });

  const tried = new Set();
  let status;
  const client = createClient({
    url: "http://localhost",
    async fetch(url, { method, body }) {
      const response = await app.api(url, body && JSON.parse(body), {}, method);
      status = response.status;
      return response;
    },
  });
  async function belay(address, request = {}) {
    const [method, path] = address.split(" ");
    const { requestBody, responses } = document.paths[`/v1${template(path)}`][method.toLowerCase()];
    if (request.body) fit(schemaIn(requestBody), request.body, address);
    const reply = await client(address, request);
    fit(schemaIn(responses[status]), reply, address);
    tried.add(address);
    return reply;
  }
  async function start(agent, input, more = {}) {
    const { id } = await belay("POST /runs", { body: { agent, input, ...more } });
    await app.settled(id);
    return id;
  }
  /** Every read that needs no more than a run's or an approval's id. */
  async function readAll(ids) {
    for (const [address, { reply }] of Object.entries(API)) {
      if (!address.startsWith("GET") || typeof reply === "string") continue;
      if (!address.includes(":")) await belay(address);
      else if (/^GET \/runs\/:id[^:]*$/.test(address)) for (const id of ids) await belay(address, { id });
    }
    for (const id of ids) for (const entry of await app.trace(id)) fit(named("Entry"), entry, entry.type);
  }

  const call = (name, given = {}) => ({ call: name, with: given });
  const files = [{ name: "a.txt", base64: "YQ==" }];
  const ids = [
    await start("clerk", call("refund"), { thread: "t" }),
    await start("clerk", call("post")),
    await start("clerk", call("ask_person", { question: "Which?" })),
    await start("clerk", call("delegate", { role: "helper", task: "Look." })),
    await start("bulk", { size: 2 }),
    await start("hasty", call("hold", { file: "." })),
    await start("clerk", "Hi.", { files }),
  ];
  const [refunding, , , , , stopped, plain] = ids;
  await belay("POST /events", { body: { name: "order.placed" } });
  const hooked = await app.deliver("desk", { a: 1 });
  fit(schemaIn(document.paths["/hooks/{name}"].post.responses[hooked.status]), await hooked.json());
  fit(schemaIn(document.paths["/healthz"].get.responses[200]), await (await app.fetch("/healthz")).json());
  fit(named("Error"), await (await app.fetch("/v1/runs")).json());
  await belay("POST /agents/:name/pause", { name: "hasty" });
  await readAll(ids);
  await belay("POST /agents/:name/resume", { name: "hasty" });

  for (const { id, kind, digest, rows } of await app.approvals()) {
    const decision = rows ? "approve" : kind === "outcome" ? "happened" : "deny";
    await belay("POST /approvals/:id/decision", { id, body: { decision, digest, note: "So." } });
    await belay("GET /approvals/:id", { id });
  }
  await belay("POST /runs/:id/dismiss", { id: stopped });
  await belay("POST /runs/:id/continue", { id: stopped, body: { more: { turns: 2, time: "5m" } } });
  for (const id of ids)
    await vi.waitFor(async () => expect((await app.settled(id)).endedAt).not.toBeNull(), 20_000);
  await belay("POST /runs/:id/acceptance", { id: plain, body: { accepted: false, note: "Curt." } });
  const open = await start("clerk", call("refund"));
  await belay("POST /runs/:id/messages", { id: open, body: { text: "Hurry." } });
  await belay("POST /runs/:id/cancel", { id: open });

  const propose = (text) => belay("POST /lessons", { body: { runId: plain, text, scope: "agent" } });
  const { id, digest } = await propose("Be kind.");
  const tally = { passed: 1, of: 1, usd: 0, ms: 1 };
  const sides = { verdict: "passed", with: tally, without: tally };
  await belay("POST /lessons/:id/evals", {
    id,
    body: { digest, models: [], ...sides, cases: [{ name: "a", ...sides }] },
  });
  await belay("POST /lessons/:id/accept", { id, body: { digest } });
  await belay("POST /lessons/:id/withdraw", { id });
  await belay("GET /lessons/:id", { id });
  await belay("POST /lessons/:id/decline", { id: (await propose("Be brief.")).id });
  await readAll(ids);

  expect(await belay("DELETE /threads", { query: { agent: "clerk", thread: "t" } })).toEqual({
    erased: [refunding],
  });
  await belay("DELETE /runs/:id", { id: plain });
  for (const address of ["POST /sync", "POST /session", "DELETE /session"]) await belay(address);
  const inJson = Object.keys(API).filter((address) => typeof API[address].reply !== "string");
  expect(inJson.filter((address) => !tried.has(address))).toEqual([]);
});

test("a capability's schemas can have parts that are named or recur", async () => {
  const colour = z.enum(["red", "blue"]).meta({ id: "Colour" });
  const thing = z.object({ colour, data: z.json() });
  const things = capability({
    name: "things",
    routes: () => new Hono().post("/", (c) => c.json({})),
    routeSchemas: {
      "POST /": { summary: "Add one.", query: z.object({ colour }), body: thing, reply: thing },
    },
  });
  const keeper = agent({ name: "keeper", model: scriptedModel([]), instructions: "Help.", use: [things] });
  const { document } = await described(defineApp({ agents: [keeper] }));
  expect(await new Validator().validate(structuredClone(document))).toEqual({ valid: true });
  expect(document.paths["/v1/agents/keeper/things"].post.parameters[0].schema.enum).toEqual(["red", "blue"]);
  expect(document.components.schemas["output.Colour"].enum).toEqual(["red", "blue"]);
});

test("a capability's schema that the document could not hold is refused as it is defined", () => {
  const routeSchemas = { "GET /": { summary: "Get the time.", reply: z.date() } };
  expect(() => capability({ name: "clock", routeSchemas })).toThrow("a schema of JSON");
});

test("a capability's schema for a route that it lacks is refused at start-up", async () => {
  const routes = () => new Hono().get("/", (c) => c.json({}));
  const clock = capability({
    name: "clock",
    routes,
    routeSchemas: { "GET /now": { summary: "Get the time.", reply: z.object({}) } },
  });
  const keeper = agent({ name: "keeper", model: scriptedModel([]), instructions: "Help.", use: [clock] });
  await expect(testApp(defineApp({ agents: [keeper] }))).rejects.toThrow('"GET /now", and no such route');
});
