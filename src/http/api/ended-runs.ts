import { z } from "zod";
import { options } from "../../definitions/check.ts";
import { continuation, continueRun } from "../../operate/continue.ts";
import { eraseRun, eraseThread } from "../../operate/erase.ts";
import { amendRun } from "../../operate/reopen.ts";
import { runView } from "../../records/view.ts";
import { reviewMs } from "../../run/entry-parts.ts";
import { getRun } from "../../run/load.ts";
import { agentNamed } from "../../runtime.ts";
import { route } from "../route.ts";

const erased = z.object({ erased: z.array(z.string()) });

export const endedRunRoutes = {
  "POST /runs/:id/continue": route({
    summary: "Go on with a run that failed or was stopped, without repeating its writes.",
    role: "operate",
    body: continuation,
    status: 202,
    reply: runView,
    async handle({ rt, actor, body, param }) {
      await continueRun(rt, param("id"), actor.name, body);
      return getRun(rt, param("id"));
    },
  }),

  "POST /runs/:id/acceptance": route({
    summary: "Mark a finished job as accepted or rejected.",
    role: "operate",
    body: options({
      accepted: z.boolean(),
      note: z.string().trim().max(4000).optional(),
      reviewMs: reviewMs.optional(),
    }),
    reply: runView,
    async handle({ rt, actor, body, param }) {
      const note = body.note ? rt.redact(body.note) : undefined;
      await amendRun(rt, param("id"), { type: "job.marked", ...body, note, by: actor.name });
      return getRun(rt, param("id"));
    },
  }),

  "POST /runs/:id/dismiss": route({
    summary: "Take a finished run out of the inbox.",
    role: "operate",
    reply: runView,
    async handle({ rt, actor, param }) {
      await amendRun(rt, param("id"), { type: "job.dismissed", by: actor.name });
      return getRun(rt, param("id"));
    },
  }),

  "DELETE /runs/:id": route({
    summary: "Erase a finished run, with its children, trace and artifacts.",
    role: "operate",
    reply: erased,
    handle: async ({ rt, actor, param }) => ({ erased: [await eraseRun(rt, actor, param("id"))] }),
  }),

  "DELETE /threads": route({
    summary: "Erase all runs of a thread, and its history.",
    role: "operate",
    query: options({ agent: z.string("name the agent."), thread: z.string("give the thread's key.").min(1) }),
    reply: erased,
    handle: async ({ rt, actor, query }) => ({
      erased: await eraseThread(rt, actor, agentNamed(rt, query.agent), query.thread),
    }),
  }),
};
