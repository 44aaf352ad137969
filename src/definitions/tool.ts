import { z } from "zod";
import type { ApprovalRule } from "../approvals/rule.ts";
import { namesDestination } from "../boundaries/destination.ts";
import type { ToolError } from "../calls/tool-error.ts";
import type { RunInfo } from "../capabilities/run-info.ts";
import type { ToolSpec } from "../model/model.ts";
import type { Marks } from "../run/changes.ts";
import type { Preview } from "../run/entry-parts.ts";
import { type Duration, duration } from "../util/duration.ts";
import { checkOptions, fn, name, options, zodSchema } from "./check.ts";
import { jsonSchemaOf } from "./json-schema.ts";
import { SetupError } from "./setup-error.ts";

export const effect = z.enum(["read", "local", "idempotent", "write"]);
export type Effect = z.infer<typeof effect>;

/** A "local" tool changes only its own run: its files, state and notes. */
export const changesWorld = (kind: Effect | undefined): boolean => kind === "write" || kind === "idempotent";

export type AnyContext = Record<string, unknown>;
export type MaybePromise<T> = T | Promise<T>;

/** The second argument of a tool's functions. */
export interface CallInfo<Context = AnyContext> extends RunInfo<Context> {
  /** A UUID that stays the same across every try of this call. Pass it on as the idempotency key. */
  operationId: string;
  /** When the first try began, or now if none has. */
  startedAt: Date;
  /** Returned from a read's `run`, it starts a child run in that role, whose answer becomes the result. */
  delegate(role: string, task: string): unknown;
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
  /** The run's files that the call reads. An approval is bound to their hashes. */
  artifacts?: (input: Input, call: Pick<CallInfo, "files" | "itemFolder">) => readonly string[];
  /** Returns a `ToolError` for an error of `run` that means "it certainly did not happen". */
  classify?: (error: unknown, call: CallInfo<Context>) => ToolError | undefined;
}

export interface ToolOptions<
  Input,
  Context,
  Result = unknown,
  Given = unknown,
  Bound extends PropertyKey = keyof Input,
> extends Hooks<NoInfer<Input>, Context> {
  run: Hook<NoInfer<Input>, Context, Result>;
  name: string;
  description: string;
  input: z.ZodType<Input, Given>;
  /** The JSON Schema that the model is shown, where `input` was made from one. */
  parameters?: ToolSpec["parameters"];
  /** Fills arguments from the context, and hides them from the model. */
  bind?: { [Key in Bound]?: (context: Context) => unknown };
  /** Whether its results can hold text from outsiders. */
  untrusted?: boolean;
  /** Whether its results must not get out. True by default, except for a write. */
  private?: boolean;
  /**
   * Whether it sends the model's words where the model chooses, or the arguments that say where, which
   * makes it safe once they are all bound. True by default for a write that has no `approval` of its own,
   * and for a tool that takes an address.
   */
  outbound?: boolean | readonly (keyof NoInfer<Input> & string)[];
  /** The part of the run's context that this tool needs. It gives `context` its type. */
  context?: z.ZodType<Context>;
  /** "write" by default. */
  effect?: Effect;
  /** 60 seconds by default. */
  timeout?: Duration;
  /** At most `calls` tries in any `per`, across all runs, for each `key`. */
  rateLimit?: { calls: number; per: Duration; key?: (context: Context) => string };
}

export interface Tool<Context = AnyContext, Input = unknown, Result = unknown>
  extends Hooks<unknown, Context> {
  kind: "tool";
  name: string;
  spec: ToolSpec;
  input: z.ZodType;
  context?: z.ZodType;
  effect: Effect;
  approval: NonNullable<Hooks<unknown, Context>["approval"]>;
  /** False if `approval` is only the default, which the mode "auto" drops. */
  hasOwnRule: boolean;
  bind?: Record<string, (context: Context) => unknown>;
  marks: Marks;
  outbound: boolean;
  /** Its approval is a question, and the answer its result. */
  isQuestion?: boolean;
  /** Its result is what the run lacks, and can't go on without. */
  blocksRun?: boolean;
  timeout?: number;
  rateLimit?: { calls: number; per: number; key?: (context: Context) => string };
  /** Never set. It gives a workflow's step its types. */
  readonly types?: { input: Input; result: Result };
}

type Erased = Required<Hooks<unknown, unknown>>;

const toolOptions = options({
  name,
  description: z.string("say what the tool does, for the model.").min(1),
  input: zodSchema,
  parameters: z.record(z.string(), z.unknown()).optional(),
  bind: z.record(z.string(), fn<(context: unknown) => unknown>()).optional(),
  untrusted: z.boolean().optional(),
  private: z.boolean().optional(),
  outbound: z.union([z.boolean(), z.array(z.string())]).optional(),
  artifacts: fn<Erased["artifacts"]>().optional(),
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
export function tool<
  Input,
  Context = AnyContext,
  Result = unknown,
  Given = unknown,
  Bound extends keyof NoInfer<Input> = never,
>(
  given: ToolOptions<Input, Context, Result, Given, Bound>,
): Tool<
  Context,
  [Bound] extends [never] ? Given : Omit<Given, Bound>,
  Result extends Response ? string : Result
> {
  const {
    description,
    approval,
    parameters: own,
    untrusted,
    private: secret,
    outbound,
    ...rest
  } = checkOptions("tool", toolOptions, given);
  const schema = own ?? parametersOf(rest.name, rest.input);
  const bound = Object.keys(rest.bind ?? {});
  const properties = Object(schema.properties) as Record<string, unknown>;
  const stray = [...bound, ...(Array.isArray(outbound) ? outbound : [])].find(
    (key) => !Object.hasOwn(properties, key),
  );
  if (stray)
    throw new SetupError(
      `tool "${rest.name}": bind or outbound names "${stray}", which its input does not have.`,
    );

  const isFree = (key: string): boolean => !bound.includes(key);
  const shown = {
    properties: Object.fromEntries(Object.entries(properties).filter(([key]) => isFree(key))),
    required: Array.isArray(schema.required) ? schema.required.filter(isFree) : undefined,
  };
  const writes = changesWorld(rest.effect);
  return {
    ...rest,
    kind: "tool",
    approval: approval ?? writes,
    hasOwnRule: approval !== undefined,
    marks: { untrusted, private: secret ?? (!writes || undefined) },
    outbound: Array.isArray(outbound)
      ? outbound.some(isFree)
      : (outbound ?? ((writes && approval === undefined) || namesDestination(shown.properties, writes))),
    spec: { name: rest.name, description, parameters: bound.length > 0 ? { ...schema, ...shown } : schema },
  };
}

function parametersOf(toolName: string, input: z.ZodType): ToolSpec["parameters"] {
  const subject = `tool "${toolName}": input`;
  const schema = jsonSchemaOf(subject, input);
  if (schema.type !== "object")
    throw new SetupError(`${subject}: models take only an object. Wrap it: z.object({ value: ... }).`);
  return schema;
}
