import { z } from "zod";
import { type Budget, type BudgetOptions, budget } from "../budget/limits.ts";
import { READ_STORED } from "../calls/stored-text.ts";
import { combine, type Harness, type harnessOptions } from "../capabilities/combine.ts";
import { MAX_TOOLS } from "../capabilities/kit.ts";
import { type ReportTo, reportTo } from "../channels/report-to.ts";
import { reportBlocked } from "../done/blocked.ts";
import { isReview } from "../done/check.ts";
import { type Definition, defineDone, type doneOptions } from "../done/definition.ts";
import type { Model } from "../model/model.ts";
import type { Move, Turn } from "../run/turn.ts";
import { type TriggerDefinition, triggersOf } from "../triggers/listeners.ts";
import { type Duration, duration, SECOND } from "../util/duration.ts";
import { checkUnique, fn, name, options, zodSchema } from "./check.ts";
import { SetupError } from "./setup-error.ts";
import type { MaybePromise } from "./tool.ts";

/** The options that agents, workflows and outside agents share. */
export interface JobOptions<Context, ContextInput> {
  name: string;
  on?: readonly TriggerDefinition<NoInfer<ContextInput>>[];
  /** The shape of the fixed facts that a trigger or an API call gives each run. */
  context?: z.ZodType<Context, ContextInput>;
  budget?: BudgetOptions<NoInfer<Context>>;
  /** Where a run's result goes when it ends. */
  reportTo?: ReportTo<NoInfer<Context>>;
  /** With "person", a job whose checks pass counts as accepted only once a person says so. */
  accept?: "checks" | "person";
  /** How many of its runs work at once. The others queue; waiting runs do not count. */
  concurrency?: number;
  /** At most `runs` start in each `per`. The others queue. */
  throttle?: { runs: number; per: Duration };
  /** Which part of the context names a customer, so that a lesson can hold for that customer alone. */
  lessons?: { customer(context: NoInfer<Context>): string | number | undefined };
}

/** Anything that has runs: an agent, a workflow or an outside agent. */
export interface Agent<Output = unknown> extends Harness {
  kind: "agent";
  name: string;
  model?: Model;
  instructions: string | ((context: unknown) => MaybePromise<string>);
  /** Chooses a run's next move, in place of the model's loop. A child in a role still has that loop. */
  drive?(turn: Turn): Promise<Move>;
  /** Set for a workflow: the shape of its input, and a digest of its code. */
  input?: z.ZodType;
  code?: string;
  on: TriggerDefinition<unknown>[];
  context: z.ZodType;
  budget: Budget;
  definitionOfDone?: Definition;
  accept: "checks" | "person";
  reportTo?: z.infer<typeof reportTo>;
  concurrency?: number;
  throttle?: { runs: number; per: number };
  lessons?: { customer(context: unknown): unknown };
  /** Never set. It gives a workflow's step its type. */
  readonly types?: { output: Output };
}

const trigger = z.custom<TriggerDefinition<unknown>>(
  (value) => ["webhook", "cron", "event"].includes(Object(value).kind),
  "make it with webhook({ ... }), cron(expression) or event(name).",
);

export const jobOptions = {
  name,
  on: z.array(trigger).default([]),
  context: zodSchema.optional(),
  budget,
  reportTo: reportTo.optional(),
  accept: z.enum(["checks", "person"]).default("checks"),
  lessons: options({ customer: fn<(context: unknown) => unknown>() }).optional(),
  concurrency: z.int().min(1).optional(),
  throttle: options({
    runs: z.int().min(1),
    per: duration.refine((ms) => ms % SECOND === 0, 'use whole seconds, such as "1s" or "1m".'),
  }).optional(),
};

type Parsed = z.infer<z.ZodObject<typeof jobOptions & typeof harnessOptions & typeof doneOptions>> &
  Pick<Agent, "model" | "instructions" | "drive">;

/** Adds up a definition's options, and checks them against each other. `noun` is what errors call it. */
export function assemble(noun: string, parsed: Parsed): Agent<never> {
  const checked = {
    ...parsed,
    ...combine(parsed.name, parsed),
    definitionOfDone: defineDone(parsed.name, parsed),
  };
  if (checked.definitionOfDone) {
    if (!parsed.drive) checked.tools = [...new Set([...checked.tools, reportBlocked])];
    checked.roles.push(...checked.definitionOfDone.checks.filter(isReview).map(({ role }) => role));
  }
  const wrong = (problem: string): SetupError => new SetupError(`${noun} "${checked.name}": ${problem}`);
  const toolNames = checked.tools.map((each) => each.name);
  checkUnique(`${noun} "${checked.name}": the tool name`, toolNames);
  if (toolNames.includes(READ_STORED)) throw wrong(`"${READ_STORED}" is a built-in tool. Rename yours.`);
  if (toolNames.length >= MAX_TOOLS)
    throw wrong(`it has ${toolNames.length} tools, and a model takes ${MAX_TOOLS - 1} beside Belay's own.`);
  const fixedTools = checked.use.every(({ tools }) => typeof tools !== "function");
  for (const role of fixedTools ? checked.roles : []) {
    const unknown = role.tools?.find((each) => !toolNames.includes(each));
    if (unknown)
      throw wrong(
        `the role "${role.name}" names the tool "${unknown}". A child can have only tools that the agent has.`,
      );
  }

  const needy = checked.tools.find((each) => each.context);
  if (needy && !checked.context)
    throw wrong(`the tool "${needy.name}" needs a context. Give the ${noun} one.`);
  for (const { name: toolName, context } of checked.tools) {
    if (!(context instanceof z.ZodObject && checked.context instanceof z.ZodObject)) continue;
    const { shape } = checked.context;
    const missing = Object.keys(context.shape).find(
      (key) => !(key in shape) && !context.shape[key].safeParse(undefined).success,
    );
    if (missing)
      throw wrong(`the tool "${toolName}" needs "${missing}" in the context. Add it to the ${noun}'s.`);
  }
  checkTriggerNames(noun, checked);
  const silent = checked.on.find((each) => !each.context);
  if (silent && checked.context && !acceptsNothing(checked.context)) {
    const [label, example] =
      silent.kind === "cron" ? [silent.expression, "{ ... }"] : [silent.name, "(payload) => ({ ... })"];
    throw wrong(`its runs need a context. Give the ${silent.kind} "${label}" one: context: ${example}.`);
  }
  return { ...checked, kind: "agent", context: checked.context ?? z.record(z.string(), z.unknown()) };
}

/** Two triggers with one name would share their duplicates, and the second would never start a run. */
function checkTriggerNames(noun: string, checked: Pick<Agent, "name" | "on">): void {
  for (const kind of ["webhook", "event"] as const) {
    const names = triggersOf(kind, checked).map((each) => each.name);
    checkUnique(`${noun} "${checked.name}": the ${kind} name`, names);
  }
  const schedules = triggersOf("cron", checked).map(
    ({ name = checked.name, expression, timezone }) => `${name}: ${expression} in ${timezone}`,
  );
  checkUnique(`${noun} "${checked.name}": the schedule`, schedules);
}

function acceptsNothing(context: z.ZodType): boolean {
  // A schema with an async check answers with a promise, and is left to the first delivery.
  const result = context["~standard"].validate({});
  return result instanceof Promise || !result.issues;
}
