import type { Hono } from "hono";
import { z } from "zod";
import { type Secret, secretOptions } from "../boundaries/secrets.ts";
import { type Role, roleOptions } from "../children/role.ts";
import { checkOptions, fn, madeBy, name, options } from "../definitions/check.ts";
import type { AnyContext, CallInfo, Effect, MaybePromise, Tool } from "../definitions/tool.ts";
import type { AssistantMessage, Message } from "../model/model.ts";
import { modelSettings } from "../model/options.ts";
import type { Ending } from "../run/entries.ts";
import type { SharedStore } from "../storage/scoped-store.ts";
import { type RouteSchema, routeSchema } from "./route-schema.ts";
import type { RunInfo } from "./run-info.ts";

/** Text that is added to the transcript, if any. */
type Said = MaybePromise<string | undefined> | Promise<void> | ReturnType<() => void>;

export interface ProposedCall {
  tool: string;
  effect: Effect;
  input: unknown;
}

/** A hook can be called again after a crash. What it changes through `run` counts once. */
interface Hooks<Context> {
  /** Once, before the first model call. */
  beforeRun?(run: RunInfo<Context>): Said;
  beforeModel?(run: RunInfo<Context>, messages: readonly Message[]): Said;
  /** Text sends an answer back to the model, and the run goes on. */
  afterModel?(run: RunInfo<Context>, reply: AssistantMessage): Said;
  /** Like a tool's `allow`, for every tool: only `true` lets the call through. */
  beforeTool?(call: CallInfo<Context>, proposed: ProposedCall): MaybePromise<boolean | string>;
  /** Text replaces the result. */
  afterTool?(call: CallInfo<Context>, done: ProposedCall & { result: string }): Said;
  afterRun?(run: RunInfo<Context>, ending: Ending): unknown;
}

interface Parts<Context> extends Hooks<Context> {
  name: string;
  /** Added to the agent's. Keep it the same through a run, or the provider's prompt cache misses. */
  instructions?: string | ((run: RunInfo<Context>) => MaybePromise<string>);
  /** A function is asked again whenever the run's state has changed, and so can load tools midway. */
  tools?: readonly Tool<Context>[] | ((run: RunInfo<Context>) => readonly Tool<Context>[]);
  /** Extra fields for each request, as in `openai`'s `settings`. */
  modelSettings?: Record<string, unknown>;
  /** Served to the API token's holder, under /v1/agents/<agent>/<name>. */
  routes?(store: SharedStore): Hono;
  /** What the OpenAPI document says of those routes, each under its method and path, such as "GET /:id". */
  routeSchemas?: Record<string, RouteSchema>;
}

export interface CapabilityOptions<Context> extends Parts<Context> {
  /** Added to the agent's. */
  secrets?: Record<string, Secret<Context>>;
  /** What `call.delegate` can start. */
  roles?: readonly Role[];
}

export interface Capability<Context = AnyContext> extends Parts<Context> {
  kind: "capability";
  secrets: z.infer<typeof secretOptions>;
  roles: z.infer<typeof roleOptions>[];
}

type Erased = Required<Parts<unknown>>;

export const toolList = z.array(madeBy<Tool<unknown>>("tool"));

const capabilityOptions = options({
  name,
  instructions: z
    .union(
      [z.string(), fn<Exclude<Erased["instructions"], string>>()],
      "give text, or a function that returns text.",
    )
    .optional(),
  tools: z
    .union(
      [toolList, fn<(run: RunInfo<unknown>) => Tool<unknown>[]>()],
      "give a list made with tool({ ... }), or a function that returns one.",
    )
    .optional(),
  modelSettings: modelSettings.optional(),
  secrets: secretOptions,
  roles: z.array(roleOptions).default([]),
  routes: fn<Erased["routes"]>().optional(),
  routeSchemas: z.record(z.string(), routeSchema).optional(),
  beforeRun: fn<Erased["beforeRun"]>().optional(),
  beforeModel: fn<Erased["beforeModel"]>().optional(),
  afterModel: fn<Erased["afterModel"]>().optional(),
  beforeTool: fn<Erased["beforeTool"]>().optional(),
  afterTool: fn<Erased["afterTool"]>().optional(),
  afterRun: fn<Erased["afterRun"]>().optional(),
});

/** Bundles instructions, tools, model settings and hooks, for an agent's `use`. */
export function capability<Context = AnyContext>(given: CapabilityOptions<Context>): Capability<Context> {
  return { ...checkOptions("capability", capabilityOptions, given), kind: "capability" };
}
