import { z } from "zod";
import { actor } from "../../people/tokens.ts";
import { action, listActions, recordAction } from "../../records/audit.ts";
import { closeSession, openSession } from "../auth.ts";
import { listOf, paging, route } from "../route.ts";

const session = actor.extend({ app: z.string() });
const ok = z.object({ ok: z.boolean() });

export const appRoutes = {
  "GET /session": route({
    summary: "Say whose token this is.",
    role: "any",
    reply: session,
    handle: async ({ rt, actor }) => ({ ...actor, app: rt.app.name }),
  }),

  "POST /session": route({
    summary: "Sign a browser in, for 12 hours.",
    role: "read",
    reply: session,
    async handle({ rt, actor, c }) {
      await openSession(rt, c);
      await recordAction(rt, actor, "sign in");
      return { ...actor, app: rt.app.name };
    },
  }),

  "DELETE /session": route({
    summary: "Sign a browser out.",
    role: "any",
    reply: ok,
    async handle({ rt, c }) {
      await closeSession(rt, c);
      return { ok: true };
    },
  }),

  "GET /audit": route({
    summary: "List what people did, newest first. What they did to one run is in its trace.",
    role: "read",
    query: paging,
    reply: listOf(action),
    handle: ({ rt, query }) => listActions(rt, query),
  }),

  "POST /sync": route({
    summary: "Tell Inngest of the app's functions, after a deploy.",
    role: "operate",
    reply: ok,
    async handle({ rt }) {
      await rt.sync?.();
      return { ok: true };
    },
  }),
};
