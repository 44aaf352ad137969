import { decodeBase64 } from "hono/utils/encode";
import { z } from "zod";
import { options } from "../../definitions/check.ts";
import { withPause } from "../../operate/pause.ts";
import { person } from "../../people/identity.ts";
import { runRow } from "../../records/row.ts";
import { findRuns, runFilter } from "../../records/search.ts";
import { runView } from "../../records/view.ts";
import { appendArrival } from "../../run/arrivals.ts";
import { acceptOccurrence } from "../../run/create.ts";
import { getRun, loadRun, noSuchRun, viewIfKept } from "../../run/load.ts";
import { redactorFor } from "../../run/turn.ts";
import { agentNamed } from "../../runtime.ts";
import { shortDigest } from "../../util/hash.ts";
import { Refusal } from "../../util/refusal.ts";
import { EVENT_LIMIT_MB } from "../body.ts";
import { listOf, paging, route } from "../route.ts";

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
const search = options({ ...paging.shape, ...runFilter.shape });
const anId = z.object({ id: z.string() });

export const runRoutes = {
  "POST /runs": route({
    summary: "Start a run.",
    headers: { "Idempotency-Key": "Gives the same run for 30 days, or 409 with another body." },
    role: "start",
    body: runRequest,
    limitMb: EVENT_LIMIT_MB,
    status: 202,
    reply: anId,
    async handle({ rt, actor, body, c }) {
      const agent = agentNamed(rt, body.agent);
      if (!agent.input && (body.input === undefined || body.input === null))
        throw new Refusal("invalid_request", "input: give text or JSON for the model.");
      const key = c.req.header("idempotency-key");
      const digest = key ? shortDigest(body) : undefined;
      const run = await acceptOccurrence(rt, agent, {
        trigger: { kind: "api", by: actor.name },
        input: { value: body.input },
        context: body.context,
        once: key ? [["api", actor.name, key]] : [],
        digest,
        from: body.requester ?? { name: actor.name },
        thread: body.thread,
        files: body.files?.map(({ name, base64 }) => ({ name, data: decodeBase64(base64) })),
        marks: { untrusted: body.untrusted, private: body.private },
      });
      if (run.outcome === "duplicate" && run.digest !== digest)
        throw new Refusal(
          "key_reused",
          `This Idempotency-Key started ${run.id} with another request. Use a new key.`,
        );
      return { id: run.id };
    },
  }),

  "GET /runs": route({
    summary: "List runs in full, newest first. Child runs are reached through their parents.",
    role: "read",
    query: search,
    reply: listOf(runView),
    async handle({ rt, query }) {
      const { items, cursor } = await findRuns(rt, query);
      const runs = await Promise.all(items.map(({ id }) => viewIfKept(rt, id)));
      return { items: runs.flatMap((run) => run ?? []), cursor };
    },
  }),

  "GET /search": route({
    summary: "List runs in brief, newest first. It takes the same filters, and is quicker.",
    role: "read",
    query: search,
    reply: listOf(runRow),
    handle: ({ rt, query }) => findRuns(rt, query),
  }),

  "GET /runs/:id": route({
    summary: "Get a run and its report.",
    role: "read",
    own: true,
    reply: runView,
    handle: async ({ rt, param }) => withPause(rt, await getRun(rt, param("id"))),
  }),

  "POST /runs/:id/messages": route({
    summary: "Change the request of an open run.",
    role: "operate",
    own: true,
    body: options({ text: z.string().trim().min(1).max(MAX_MESSAGE_CHARS) }),
    status: 202,
    reply: anId,
    async handle({ rt, actor, body, param }) {
      const id = param("id");
      const run = await loadRun(rt, id);
      if (!run) throw noSuchRun();
      if (!run.ended && run.state.flow)
        throw new Refusal(
          "invalid_request",
          "A workflow reads no messages. Send an event that it waits for, or cancel it.",
        );
      const text = (await redactorFor(rt, run))(body.text);
      if (await appendArrival(rt, id, { type: "message.received", text, by: actor.name })) return { id };
      throw new Refusal("closed", "This run has ended, so the message was not delivered. Start a new run.");
    },
  }),

  "POST /runs/:id/cancel": route({
    summary: "Cancel a run.",
    also: { 200: "It had already ended." },
    role: "operate",
    own: true,
    status: 202,
    reply: runView,
    async handle({ rt, actor, param, c }) {
      const wasOpen = await appendArrival(rt, param("id"), { type: "cancel.requested", by: actor.name });
      return c.json(await getRun(rt, param("id")), wasOpen ? 202 : 200);
    },
  }),
};
