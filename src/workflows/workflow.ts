import { z } from "zod";
import { toolList } from "../capabilities/capability.ts";
import { type HarnessOptions, harnessOptions } from "../capabilities/combine.ts";
import { checkOptions, fn, name, options, zodSchema } from "../definitions/check.ts";
import { type Agent, assemble, type JobOptions, jobOptions } from "../definitions/job.ts";
import type { AnyContext, MaybePromise, Tool } from "../definitions/tool.ts";
import type { CodeCheck } from "../done/check.ts";
import type { Model } from "../model/model.ts";
import { modelOption } from "../model/option.ts";
import { shortDigest } from "../util/hash.ts";
import { MODEL_ROLE } from "./ask-model.ts";
import { driveWorkflow } from "./drive.ts";
import type { Code } from "./follow.ts";
import type { Awaitables, Steps } from "./types.ts";
import type { Json } from "./values.ts";

export interface WorkflowOptions<Input, Output, Context, ContextInput, Waits extends Awaitables>
  extends JobOptions<Context, ContextInput>,
    Pick<
      HarnessOptions<NoInfer<Context>>,
      "mode" | "unattended" | "leakApproval" | "secrets" | "fallbackModel"
    > {
  /** The shape of what a trigger or an API call gives `run`. What does not fit is refused. */
  input?: z.ZodType<Input>;
  /** Those that `step.tool` calls. */
  tools?: readonly Tool<NoInfer<Context>>[];
  /** For `step.model`. */
  model?: string | Model;
  /** For `step.waitFor`. A trigger's `thread` says which wait a payload is for. */
  waitsFor?: Waits;
  run(input: NoInfer<Input>, step: Steps<NoInfer<Context>, NoInfer<Waits>>): MaybePromise<Output>;
  output?: z.ZodType;
  /** A run succeeds only if all of these pass. They are given what `run` returned. */
  done?: readonly CodeCheck<Json<NoInfer<Output>>, NoInfer<Context>>[];
}

const awaitable = z
  .custom<Awaitables[string]>(
    (value) => ["webhook", "event"].includes(Object(value).kind),
    "make it with webhook({ ... }) or event(name).",
  )
  .refine(
    ({ input, context, cancelWhen, files }) => !(input || context || cancelWhen || files),
    "a wait gets the payload, so its trigger takes no input, context, cancelWhen or files.",
  );

const { mode, unattended, leakApproval, secrets, fallbackModel } = harnessOptions;

const workflowOptions = options({
  ...jobOptions,
  input: zodSchema.default(() => z.unknown()),
  tools: toolList.default([]),
  model: modelOption.optional(),
  waitsFor: z.record(name, awaitable).default({}),
  run: fn<Code["run"]>(),
  output: zodSchema.optional(),
  done: z
    .array(
      z.unknown().refine((check) => !("review" in Object(check)), "in a workflow, review with step.agent."),
    )
    .default([]),
  mode,
  unattended,
  leakApproval,
  secrets,
  fallbackModel,
});

/** Defines a fixed process: ordinary async code, whose steps outlast crashes, deploys and waits. */
export function workflow<
  Input = unknown,
  Output = unknown,
  Context = AnyContext,
  ContextInput = AnyContext,
  Waits extends Awaitables = Record<never, never>,
>(given: WorkflowOptions<Input, Output, Context, ContextInput, Waits>): Agent<Output> {
  const { run, input, waitsFor, ...parsed } = checkOptions("workflow", workflowOptions, given);
  const code = { run, digest: shortDigest(String(run)) };
  const made = assemble("workflow", {
    ...parsed,
    output: parsed.output ?? (parsed.done.length > 0 ? z.unknown() : undefined),
    repairs: 0,
    use: [],
    instructions: "",
    drive: (turn) => driveWorkflow(turn, code),
  });
  const awaited = Object.entries(waitsFor).map(([awaitedAs, trigger]) => ({ ...trigger, awaitedAs }));
  return { ...made, input, code: code.digest, on: [...made.on, ...awaited], roles: [MODEL_ROLE] };
}
