import { stringify } from "safe-stable-stringify";
import { z } from "zod";

export const MAX_JSON_DEPTH = 100;

/** `JSON.parse`, but refuses nesting that would later overflow the stack of whatever walks the value. */
export function parseJson(text: string): unknown {
  const value: unknown = JSON.parse(text);
  let level = [value];
  for (let depth = 0; level.length > 0; depth++) {
    if (depth > MAX_JSON_DEPTH) throw new SyntaxError(`it is nested more than ${MAX_JSON_DEPTH} levels deep`);
    const below: unknown[] = [];
    for (const parent of level) {
      if (typeof parent !== "object" || parent === null) continue;
      for (const child of Object.values(parent)) if (typeof child === "object") below.push(child);
    }
    level = below;
  }
  return value;
}

export type Validated =
  | {
      ok: true;
      /** What to store and show. Validating it again gives `value` again. */
      json: unknown;
      /** What the user's code receives. */
      value: unknown;
    }
  | { ok: false; problem: string };

/**
 * Validates JSON and picks the form to keep. That is the parsed form, with defaults filled in and
 * unknown keys gone, so that a person sees what will run. If parsing twice would change the value
 * (dollars to cents, say), it is the form that was given.
 */
export async function validate(schema: z.ZodType, given: unknown): Promise<Validated> {
  const first = await schema.safeParseAsync(structuredClone(given));
  if (!first.success) return { ok: false, problem: z.prettifyError(first.error) };
  const parsed = stringify(first.data) ?? "null";
  if (parsed === stringify(given)) return { ok: true, json: given, value: first.data };
  const second = await schema.safeParseAsync(JSON.parse(parsed));
  const stable = second.success && stringify(second.data) === parsed;
  return {
    ok: true,
    json: stable ? JSON.parse(JSON.stringify(first.data, bigintAsNumber)) : given,
    value: first.data,
  };
}

const bigintAsNumber = (_key: string, value: unknown): unknown =>
  typeof value === "bigint" ? Number(value) : value;
