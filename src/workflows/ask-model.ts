import { z } from "zod";
import { checkOptions, options, zodSchema } from "../definitions/check.ts";
import { describeOutput, parseOutput } from "../done/output.ts";
import { toText } from "../util/json.ts";
import { StepError } from "./step-error.ts";
import type { Take } from "./steps.ts";
import { toJsonText } from "./values.ts";

/** The role in which a child run puts a workflow's question to its model. */
export const MODEL_ROLE = { name: "model", description: "Answers a step.", instructions: "" };

const REPAIRS = 2;

const promptOptions = options({ instructions: z.string(), input: z.unknown(), output: zodSchema.optional() });

/** The schema is in the workflow's code, so it is there that an answer is read, and asked for again. */
export async function askForOutput(
  take: Take,
  name: string,
  given: unknown,
  context: unknown,
): Promise<unknown> {
  const { input, output, ...prompt } = checkOptions(`step.model "${name}"`, promptOptions, given);
  const instructions = [prompt.instructions, output && describeOutput(`step.model "${name}"`, output)]
    .filter(Boolean)
    .join("\n\n");
  const question = toText(input);
  for (let repairs = 0, more = ""; ; repairs++) {
    const task = { instructions, json: toJsonText(question + more), context };
    // Better instructions do not make it another step.
    const answer = String(await take({ kind: "model", name, task }, [question, repairs]));
    if (!output) return answer;
    const read = await parseOutput(output, answer);
    if (read.ok) return read.value;
    if (repairs === REPAIRS)
      throw new StepError(
        name,
        "failed",
        `The model's answer does not fit the output's schema. ${read.problem}`,
      );
    more = `\n\nYou answered:\n${answer}\n\nThat was not accepted. ${read.problem}\nAnswer again.`;
  }
}
