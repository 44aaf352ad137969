import type { z } from "zod";
import { parseJson, type Validated, validate } from "../util/json.ts";
import { describeError } from "../util/text.ts";

/** Models put JSON in a Markdown fence even when told not to. */
const FENCED = /^```(?:json)?([\s\S]*)```$/i;

/** Reads a model's final answer as the agent's typed result. */
export async function readOutput(schema: z.ZodType, answer: string): Promise<Validated> {
  const text = answer.trim();
  let json: unknown;
  try {
    json = parseJson(FENCED.exec(text)?.[1] ?? text);
  } catch (error) {
    return { ok: false, problem: `It is not JSON: ${describeError(error)}` };
  }
  return validate(schema, json);
}
