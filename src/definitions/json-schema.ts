import { z } from "zod";
import { describeError } from "../util/text.ts";
import { SetupError } from "./setup-error.ts";

/** What a model must write to pass `schema`. */
export function jsonSchemaOf(subject: string, schema: z.ZodType): Record<string, unknown> {
  try {
    const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, { io: "input" });
    return rest;
  } catch (error) {
    throw new SetupError(
      `${subject}: ${describeError(error)}. A model writes JSON: for a date, say, use z.iso.datetime().`,
    );
  }
}
