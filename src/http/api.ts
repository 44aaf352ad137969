import { Hono } from "hono";
import { decodeBase64 } from "hono/utils/encode";
import { z } from "zod";
import { decide, decisionRequest } from "../approvals/decide.ts";
import { listApprovals } from "../approvals/open.ts";
import { options } from "../definitions/check.ts";
import { OPERATOR, person } from "../people/identity.ts";
import { toJsonLines, tracePages } from "../records/trace.ts";
import { appendArrival } from "../run/arrivals.ts";
import { acceptOccurrence } from "../run/create.ts";
import { isRunId } from "../run/ids.ts";
import { getRun, loadRun } from "../run/load.ts";
import { redactorFor } from "../run/turn.ts";
import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import { listDeliveries } from "../triggers/deliveries.ts";
import { receiveEvent } from "../triggers/events/receive.ts";
import { answer } from "../triggers/routes.ts";
import { shortDigest } from "../util/hash.ts";
import { Refusal } from "../util/refusal.ts";
import { utf8 } from "../util/text.ts";
import { checkRequest, EVENT_LIMIT_MB, limitBody, REQUEST_LIMIT_MB, readJson } from "./body.ts";
import { streamEvents } from "./events.ts";
import { harnessRoutes } from "./harness.ts";

const MAX_MESSAGE_CHARS = 20_000;

const runRequest = options({
  agent: z.string("name the agent to run."),
  input: z.unknown().optional(),
  context: z.record(z.string(), z.unknown()).default({}),
  thread: z.string().min(1).optional(),
  requester: person.optional(),
  files: z
    .array(options({ name: z.string(), base64: z.base64() }))
    .max(100)
    .optional(),
  untrusted: z.boolean().optional(),
  private: z.boolean().optional(),
});
const messageRequest = options({ text: z.string().trim().min(1).max(MAX_MESSAGE_CHARS) });
const eventRequest = options({
  name: z
    .string("name the event.")
    .refine((name) => !name.startsWith("belay/"), "only Belay sends belay/ events."),
  id: z.string().min(1).optional(),
  data: z.record(z.string(), z.unknown(), "give an object.").default({}),
});
const page = options({
  limit: z.coerce.number().int().min(1).max(200).default(50),
  cursor: z.string().optional(),
});
const deliveriesPage = options({ ...page.shape, trigger: z.string().optional() });

/** The routes under /v1. Whoever reaches them holds the API token. */
export function apiRoutes(rt: Runtime): Hono {
  const api = new Hono();

  api.post("/runs", limitBody(EVENT_LIMIT_MB), async (c) => {
    const request = await readJson(c, runRequest);
    const agent = rt.agents.get(request.agent);
    if (!agent)
      throw new Refusal(
        "not_found",
        `There is no such agent. The agents are: ${[...rt.agents.keys()].join(", ")}.`,
      );
    if (!agent.input && (request.input === undefined || request.input === null))
      throw new Refusal("invalid_request", "input: give text or JSON for the model.");
    const key = c.req.header("idempotency-key");
    const digest = key ? shortDigest(request) : undefined;
    const run = await acceptOccurrence(rt, agent, {
      trigger: { kind: "api" },
      input: { value: request.input },
      context: request.context,
      once: key ? [["api", key]] : [],
      digest,
      from: request.requester ?? { name: OPERATOR },
      thread: request.thread,
      files: request.files?.map(({ name, base64 }) => ({ name, data: decodeBase64(base64) })),
      marks: { untrusted: request.untrusted, private: request.private },
    });
    if (run.outcome === "duplicate" && run.digest !== digest) {
      throw new Refusal(
        "key_reused",
        `This Idempotency-Key started ${run.id} with another request. Use a new key.`,
      );
    }
    return c.json({ id: run.id }, 202);
  });

  api.get("/runs", async (c) => {
    const { limit, cursor } = checkRequest(page, c.req.query());
    if (cursor !== undefined && !isRunId(cursor))
      throw new Refusal("invalid_request", "cursor: pass the one from the last page.");
    const ids = await rt.store.members(keys.runs, { before: cursor, limit: limit + 1 });
    const items = await Promise.all(ids.slice(0, limit).map((id) => getRun(rt, id)));
    return c.json({ items, cursor: ids.length > limit ? ids[limit - 1] : null });
  });

  api.get("/runs/:id", async (c) => c.json(await getRun(rt, c.req.param("id"))));

  api.get("/runs/:id/trace", async (c) => {
    const pages = (await tracePages(rt, c.req.param("id")))[Symbol.asyncIterator]();
    const body = new ReadableStream({
      async pull(stream) {
        const { done, value } = await pages.next();
        if (done) stream.close();
        else stream.enqueue(utf8(toJsonLines(value)));
      },
    });
    return c.body(body, 200, { "content-type": "application/x-ndjson; charset=utf-8" });
  });

  api.get("/runs/:id/events", (c) => streamEvents(c, rt, c.req.param("id")));

  api.post("/runs/:id/messages", limitBody(REQUEST_LIMIT_MB), async (c) => {
    const { text } = await readJson(c, messageRequest);
    const id = c.req.param("id");
    const run = await loadRun(rt, id);
    if (run && !run.ended && run.state.flow)
      throw new Refusal(
        "invalid_request",
        "A workflow reads no messages. Send an event that it waits for, or cancel it.",
      );
    const redact = await redactorFor(rt, run);
    if (!(await appendArrival(rt, id, { type: "message.received", text: redact(text) }))) {
      throw new Refusal("closed", "This run has ended, so the message was not delivered. Start a new run.");
    }
    return c.json({ id }, 202);
  });

  api.post("/runs/:id/cancel", async (c) => {
    const id = c.req.param("id");
    const wasOpen = await appendArrival(rt, id, { type: "cancel.requested" });
    return c.json(await getRun(rt, id), wasOpen ? 202 : 200);
  });

  api.post("/events", limitBody(EVENT_LIMIT_MB), async (c) => {
    const { name, data, id = c.req.header("idempotency-key") } = await readJson(c, eventRequest);
    if (!rt.events.has(name)) {
      const names = [...rt.events.keys()].join(", ") || "none";
      throw new Refusal("not_found", `No agent listens for this event. They listen for: ${names}.`);
    }
    return answer(c, await receiveEvent(rt, { name, data, id: id || crypto.randomUUID() }));
  });

  api.get("/deliveries", async (c) =>
    c.json(await listDeliveries(rt, checkRequest(deliveriesPage, c.req.query()))),
  );

  api.get("/approvals", async (c) => c.json(await listApprovals(rt, checkRequest(page, c.req.query()))));

  api.post("/approvals/:id/decision", limitBody(REQUEST_LIMIT_MB), async (c) =>
    c.json(await decide(rt, c.req.param("id"), OPERATOR, await readJson(c, decisionRequest))),
  );

  return api.route("/", harnessRoutes(rt));
}
