import type { Context } from "hono";
import { z } from "zod";
import { options } from "../definitions/check.ts";
import type { Actor, Role } from "../people/tokens.ts";
import type { Runtime } from "../runtime.ts";

/** A request that has passed its route's role and schemas. */
export interface Asked<Query, Body> {
  rt: Runtime;
  actor: Actor;
  query: Query;
  body: Body;
  c: Context;
  /** A part of the path, such as "id". */
  param(name: string): string;
}

/** One route under /v1. A table has it under its method and path, such as "GET /runs/:id". */
export interface Route<
  Query extends z.ZodType = z.ZodType,
  Body extends z.ZodType = z.ZodType,
  Reply extends z.ZodType = z.ZodType,
> {
  summary: string;
  /** Who may call it, beside those who may operate. */
  role: Role | "any";
  /** Whether a token that may only start runs can call it for a run that it started. */
  own?: boolean;
  query?: Query;
  body?: Body;
  /** Of the body. 1 by default. */
  limitMb?: number;
  /** 200 by default. */
  status?: 200 | 201 | 202;
  /** Its other statuses of success, each with its meaning. */
  also?: { 200?: string; 204?: string };
  /** The headers that it reads, each with its meaning. */
  headers?: Record<string, string>;
  /** The JSON that it answers with, or else the media type. */
  reply: Reply | string;
  handle(asked: Asked<z.output<Query>, z.output<Body>>): Promise<z.output<Reply> | Response>;
}

export function route<
  Query extends z.ZodType = z.ZodUndefined,
  Body extends z.ZodType = z.ZodUndefined,
  Reply extends z.ZodType = z.ZodNever,
>(given: Route<Query, Body, Reply>): Route<Query, Body, Reply> {
  return given;
}

export const paging = options({
  limit: z.coerce.number<number>().int().min(1).max(200).default(50),
  cursor: z.string().optional(),
});

export const listOf = <Item extends z.ZodType>(item: Item) =>
  z.object({ items: z.array(item), cursor: z.string().nullable() });
