import type { z } from "zod";
import { callUser } from "../capabilities/run-info.ts";
import { jsonSchemaOf } from "../definitions/json-schema.ts";
import type { Turn } from "../run/turn.ts";
import { MINUTE } from "../util/duration.ts";
import { parseJson, type Validated, validate } from "../util/json.ts";
import { describeError } from "../util/text.ts";

/** Models put JSON in a Markdown fence even when told not to. */
const FENCED = /^```(?:json)?([\s\S]*)```$/i;
const SCHEMA_TIMEOUT_MS = MINUTE;

export const describeOutput = (subject: string, schema: z.ZodType): string =>
  `Your final answer is JSON and nothing else, and fits this schema:\n${JSON.stringify(jsonSchemaOf(`${subject}: output`, schema))}`;

export async function parseOutput(schema: z.ZodType, answer: string): Promise<Validated> {
  const text = answer.trim();
  let json: unknown;
  try {
    json = parseJson(FENCED.exec(text)?.[1] ?? text);
  } catch (error) {
    return { ok: false, problem: `It is not JSON: ${describeError(error)}` };
  }
  return validate(schema, json);
}

/** Reads a model's final answer as the agent's typed result. */
export async function readOutput(turn: Turn, schema: z.ZodType, answer: string): Promise<Validated> {
  try {
    return await callUser(turn, SCHEMA_TIMEOUT_MS, () => parseOutput(schema, answer), turn.lease.interrupted);
  } catch (error) {
    return { ok: false, problem: describeError(error) };
  }
}
