import { configure, stringify } from "safe-stable-stringify";
import { z } from "zod";

const MAX_JSON_DEPTH = 100;

/**
 * `JSON.parse`, but refuses nesting that would later overflow the stack of whatever walks the value.
 * An integer that a number can't hold, such as a large id, becomes a string of its digits.
 */
export function parseJson(text: string): unknown {
  const value: unknown = JSON.parse(text);
  let rounded = false;
  let level: unknown[] = [[value]];
  for (let depth = 0; level.length > 0; depth++) {
    if (depth > MAX_JSON_DEPTH) throw new SyntaxError(`it is nested more than ${MAX_JSON_DEPTH} levels deep`);
    const below: unknown[] = [];
    for (const parent of level) {
      for (const child of Object.values(parent as object)) {
        if (typeof child === "object" && child !== null) below.push(child);
        else rounded ||= isTooLarge(child);
      }
    }
    level = below;
  }
  return rounded ? JSON.parse(text, keepDigits) : value;
}

const isTooLarge = (value: unknown): boolean =>
  typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;

const keepDigits = (_key: string, value: unknown, { source = "" }: { source?: string } = {}): unknown =>
  isTooLarge(value) && /^-?\d+$/.test(source) ? source : value;

const stringifyAsIs = configure({ deterministic: false });

/** A value as a model or a person reads it. Unlike `JSON.stringify`, it keeps what a Map, Set or bigint holds. */
export function toText(value: unknown): string {
  return typeof value === "string" ? value : (stringifyAsIs(value, keepContents) ?? "");
}

function keepContents(_key: string, value: unknown): unknown {
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set) return [...value];
  if (value instanceof Error) return { error: value.message };
  return value;
}

const toJson = (value: unknown): unknown => (parseJson(toText([value])) as unknown[])[0];

export type Validated =
  | {
      ok: true;
      /** What to store, show and edit. Validating it again gives `value` again. */
      json: unknown;
      /** What the user's code receives. */
      value: unknown;
      /** `value` as JSON, where the schema's transforms make it differ from `json`. */
      transformed?: unknown;
    }
  | { ok: false; problem: string };

/**
 * Validates JSON and picks the form to keep: with defaults filled in and unknown keys gone, so that a
 * person sees what will run, but never one that a second parse would change (dollars to cents, say).
 */
export async function validate(schema: z.ZodType, given: unknown): Promise<Validated> {
  const first = await schema.safeParseAsync(structuredClone(given));
  if (!first.success) return { ok: false, problem: z.prettifyError(first.error) };
  const value = first.data;
  const parsed = toJson(value);
  const isSame = (other: unknown): boolean => stringify(other) === stringify(parsed);
  const leadsThere = async (json: unknown): Promise<boolean> => {
    const again = await schema.safeParseAsync(structuredClone(json));
    return again.success && isSame(toJson(again.data));
  };
  if (isSame(given) || (await leadsThere(parsed))) return { ok: true, json: parsed, value };

  const own = Object(given) as Record<string, unknown>;
  const filledIn = Object.fromEntries(
    Object.entries(Object(parsed)).map(([key, made]) => [key, own[key] ?? made]),
  );
  return { ok: true, json: (await leadsThere(filledIn)) ? filledIn : given, value, transformed: parsed };
}
