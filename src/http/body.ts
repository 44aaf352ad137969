import type { Context, MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import type { z } from "zod";
import { listProblems } from "../definitions/check.ts";
import { bodyJson, bodyText } from "../util/body.ts";
import { Refusal } from "../util/refusal.ts";
import { MB } from "../util/text.ts";

/** GitHub's own limit, for whatever starts a run. */
export const EVENT_LIMIT_MB = 25;
export const REQUEST_LIMIT_MB = 1;

export function limitBody(megabytes: number): MiddlewareHandler {
  return bodyLimit({
    maxSize: megabytes * MB,
    onError() {
      throw new Refusal("too_large", `The body is over the limit of ${megabytes} MB.`);
    },
  });
}

export function checkRequest<T>(schema: z.ZodType<T>, given: unknown): T {
  const result = schema.safeParse(given);
  if (!result.success) throw new Refusal("invalid_request", listProblems(result.error));
  return result.data;
}

/** Reads JSON whatever the Content-Type says: `curl -d` calls everything a form. */
export async function readJson<T>(c: Context, schema: z.ZodType<T>): Promise<T> {
  const text = bodyText(await c.req.arrayBuffer());
  return checkRequest(
    schema,
    text.trim() || !schema.safeParse(undefined).success ? bodyJson(text) : undefined,
  );
}
