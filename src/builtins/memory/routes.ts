import { Hono } from "hono";
import { z } from "zod";
import type { RouteSchema } from "../../capabilities/route-schema.ts";
import { options } from "../../definitions/check.ts";
import { checkRequest } from "../../http/body.ts";
import { listOf } from "../../http/route.ts";
import { Refusal } from "../../util/refusal.ts";
import { ENTRY_ID, type Entries, memoryEntry, type Scope } from "./entries.ts";

const scopeKey = z.string("name the scope.").min(1);
const listRequest = options({
  key: scopeKey.optional(),
  limit: z.coerce.number().int().min(1).max(200).default(50),
  cursor: z.string().regex(ENTRY_ID, "pass the one from the last page.").optional(),
});
const clearRequest = options({ key: scopeKey });
const deleted = z.object({ deleted: z.number() });

export const MEMORY_ROUTES: Record<string, RouteSchema> = {
  "GET /": {
    summary: "List what the agent remembers, in one scope or in all.",
    query: listRequest,
    reply: listOf(memoryEntry),
  },
  "DELETE /": { summary: "Delete all entries of one scope.", query: clearRequest, reply: deleted },
  "DELETE /:id": { summary: "Delete one entry.", reply: deleted },
};

/** Lets people see what an agent remembers, and delete it. */
export function memoryRoutes(entries: Entries, kind: Scope["kind"]): Hono {
  const api = new Hono();

  api.get("/", async (c) => {
    const { key, limit, cursor } = checkRequest(listRequest, c.req.query());
    const ids = await entries.ids(key === undefined ? undefined : { kind, key }, limit + 1, cursor);
    const items = await entries.read(ids.slice(0, limit));
    return c.json({ items, cursor: ids.length > limit ? ids[limit - 1] : null });
  });

  api.delete("/", async (c) => {
    const { key } = checkRequest(clearRequest, c.req.query());
    const ids = await entries.ids({ kind, key });
    await entries.delete(ids);
    return c.json({ deleted: ids.length });
  });

  api.delete("/:id", async (c) => {
    const [found] = await entries.read([c.req.param("id")]);
    if (!found) throw new Refusal("not_found", "There is no such entry.");
    await entries.delete([found.id]);
    return c.json({ deleted: 1 });
  });

  return api;
}
