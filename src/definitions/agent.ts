import { z } from "zod";
import { type HarnessOptions, harnessOptions } from "../capabilities/combine.ts";
import { type DoneOptions, doneOptions } from "../done/definition.ts";
import type { Model } from "../model/model.ts";
import { modelOption } from "../model/option.ts";
import { checkOptions, options } from "./check.ts";
import { type Agent, assemble, type JobOptions, jobOptions } from "./job.ts";
import type { AnyContext, MaybePromise } from "./tool.ts";

export interface AgentOptions<Context, ContextInput, Output = string>
  extends JobOptions<Context, ContextInput>,
    HarnessOptions<NoInfer<Context>>,
    DoneOptions<Output, NoInfer<Context>> {
  /** A model's name at OpenAI or `OPENAI_BASE_URL`, or `openai(name, options)`. */
  model: string | Model;
  instructions: string | ((context: NoInfer<Context>) => MaybePromise<string>);
}

const agentOptions = options({
  ...jobOptions,
  model: modelOption,
  instructions: z.custom<Agent["instructions"]>(
    (value) => typeof value === "string" || typeof value === "function",
    "give text, or a function of the context that returns text.",
  ),
  ...harnessOptions,
  ...doneOptions,
});

/** Defines an agent: a model, what it may do, what starts it and what it may spend. */
export function agent<Context = AnyContext, ContextInput = AnyContext, Output = string>(
  given: AgentOptions<Context, ContextInput, Output>,
): Agent<Output> {
  return assemble("agent", checkOptions("agent", agentOptions, given));
}
