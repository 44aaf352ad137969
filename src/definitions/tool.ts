import { z } from "zod";
import type { ApprovalRule } from "../approvals/rule.ts";
import type { ToolError } from "../calls/tool-error.ts";
import type { ToolSpec } from "../model/model.ts";
import type { Identity } from "../people/identity.ts";
import type { Preview } from "../run/entries.ts";
import { type Duration, duration } from "../util/duration.ts";
import { describeError } from "../util/text.ts";
import { checkOptions, fn, name, options, zodSchema } from "./check.ts";
import { SetupError } from "./setup-error.ts";

export const effect = z.enum(["read", "idempotent", "write"]);
export type Effect = z.infer<typeof effect>;

export type AnyContext = Record<string, unknown>;
export type MaybePromise<T> = T | Promise<T>;

/** The second argument of a tool's functions. */
export interface CallInfo<Context = AnyContext> {
  /** A UUID that stays the same across every try of this call. Pass it on as the idempotency key. */
  operationId: string;
  /** The run's context. The model can't change it. */
  context: Context;
  /** When the first try began, or now if none has. */
  startedAt: Date;
  /** Aborts at the timeout. Pass it to `fetch`. */
  signal: AbortSignal;
  runId: string;
  /** Who asked for the run, if its trigger knows. */
  requester?: Identity;
}

export type Reconciled = { happened: true; result?: unknown } | { happened: false };

type Hook<Input, Context, Result> = (input: Input, call: CallInfo<Context>) => MaybePromise<Result>;

interface Hooks<Input, Context> {
  run: Hook<Input, Context, unknown>;
  /** Needed by default, except for reads. */
  approval?: ApprovalRule | Hook<Input, Context, ApprovalRule>;
  /** `true` lets the call through. `false`, or a sentence for the model, refuses it, whoever approves. */
  allow?: Hook<Input, Context, boolean | string>;
  /** What an approver is shown beside the arguments. */
  preview?: Hook<Input, Context, string | Preview>;
  /** Runs just before `run`, after any wait. `true` goes on; `false`, or a sentence, skips the call. */
  recheck?: Hook<Input, Context, boolean | string>;
  /** Looks up whether a write with an unknown outcome happened. Throw if you can't tell. */
  reconcile?: Hook<Input, Context, Reconciled>;
  /** Returns a `ToolError` for an error of `run` that means "it certainly did not happen". */
  classify?: (error: unknown, call: CallInfo<Context>) => ToolError | undefined;
}

export interface ToolOptions<Input, Context> extends Hooks<NoInfer<Input>, Context> {
  name: string;
  description: string;
  input: z.ZodType<Input>;
  /** The part of the run's context that this tool needs. It gives `context` its type. */
  context?: z.ZodType<Context>;
  /** "write" by default. */
  effect?: Effect;
  /** 60 seconds by default. */
  timeout?: Duration;
  /** At most `calls` tries in any `per`, across all runs, for each `key`. */
  rateLimit?: { calls: number; per: Duration; key?: (context: Context) => string };
}

export interface Tool<Context = AnyContext> extends Hooks<unknown, Context> {
  kind: "tool";
  name: string;
  spec: ToolSpec;
  input: z.ZodType;
  context?: z.ZodType;
  effect: Effect;
  approval: NonNullable<Hooks<unknown, Context>["approval"]>;
  /** Its approval is a question, and the answer its result. */
  isQuestion?: boolean;
  timeout?: number;
  rateLimit?: { calls: number; per: number; key?: (context: Context) => string };
}

type Erased = Required<Hooks<unknown, unknown>>;

const toolOptions = options({
  name,
  description: z.string("say what the tool does, for the model.").min(1),
  input: zodSchema,
  context: zodSchema.optional(),
  effect: effect.default("write"),
  timeout: duration.optional(),
  rateLimit: options({
    calls: z.int().min(1),
    per: duration,
    key: fn<(context: unknown) => string>().optional(),
  }).optional(),
  run: fn<Erased["run"]>(),
  // A fixed rule is checked by `defineApp`, which knows the people.
  approval: z.custom<Erased["approval"]>().optional(),
  allow: fn<Erased["allow"]>().optional(),
  preview: fn<Erased["preview"]>().optional(),
  recheck: fn<Erased["recheck"]>().optional(),
  reconcile: fn<Erased["reconcile"]>().optional(),
  classify: fn<Erased["classify"]>().optional(),
});

/** Defines something that an agent can do. */
export function tool<Input, Context = AnyContext>(given: ToolOptions<Input, Context>): Tool<Context> {
  const { description, approval, ...rest } = checkOptions("tool", toolOptions, given);
  return {
    ...rest,
    kind: "tool",
    approval: approval ?? rest.effect !== "read",
    spec: { name: rest.name, description, parameters: parametersOf(rest.name, rest.input) },
  };
}

function parametersOf(toolName: string, input: z.ZodType): ToolSpec["parameters"] {
  const wrong = (problem: string): SetupError => new SetupError(`tool "${toolName}": input: ${problem}`);
  let schema: z.core.JSONSchema.BaseSchema;
  try {
    schema = z.toJSONSchema(input, { io: "input" });
  } catch (error) {
    throw wrong(`${describeError(error)}. A model writes JSON: for a date, say, use z.iso.datetime().`);
  }
  if (schema.type !== "object") throw wrong("models take only an object. Wrap it: z.object({ value: ... }).");
  const { $schema: _dialect, ...parameters } = schema;
  return parameters;
}
