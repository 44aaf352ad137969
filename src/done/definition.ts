import { z } from "zod";
import { checkUnique, zodSchema } from "../definitions/check.ts";
import { isReviewer } from "../run/state.ts";
import type { Scope } from "../run/turn.ts";
import { type DoneCheck, type ReadyCheck, readyCheck } from "./check.ts";
import { describeOutput } from "./output.ts";
import { reviewerVerdict } from "./reviewer.ts";

/** The options of an agent that say when its job is done. */
export interface DoneOptions<Output, Context> {
  /** The shape of the result. Without one, the result is the model's text. */
  output?: z.ZodType<Output>;
  /** A run succeeds only if all of these pass. */
  done?: readonly DoneCheck<NoInfer<Output>, Context>[];
  /** How many times an answer that does not pass goes back to the model. 2 by default. */
  repairs?: number;
}

export const doneOptions = {
  output: zodSchema.optional(),
  done: z.array(z.unknown()).default([]),
  repairs: z.int().min(0).default(2),
};

export interface Definition {
  output?: z.ZodType;
  checks: ReadyCheck[];
  repairs: number;
  /** For the model. */
  instructions: string;
}

/** Nothing, if the agent leaves it to the model to say when it is done. */
export function defineDone(
  agent: string,
  { output, done, repairs }: z.infer<z.ZodObject<typeof doneOptions>>,
): Definition | undefined {
  if (!output && done.length === 0) return undefined;
  const checks = done.map((check) => readyCheck(agent, check));
  const names = checks.map(({ name }) => name);
  checkUnique(`agent "${agent}": the check`, names);
  const instructions = [
    names.length > 0 && `When you give your final answer, these are checked: ${names.join("; ")}.`,
    output && describeOutput(`agent "${agent}"`, output),
  ];
  return { output, checks, repairs, instructions: instructions.filter(Boolean).join("\n\n") };
}

const OF_A_REVIEW = defineDone("reviewer", { output: reviewerVerdict, done: [], repairs: 2 });

/** A child in a role has a task of its own, and not its agent's job. */
export function definitionOf({ agent, state }: Scope): Definition | undefined {
  if (isReviewer(state)) return OF_A_REVIEW;
  return state.created.parent?.role ? undefined : agent.definitionOfDone;
}
