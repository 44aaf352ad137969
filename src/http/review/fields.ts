import type { Context } from "hono";
import type { z } from "zod";
import { bodyJson, bodyText } from "../../util/body.ts";
import { shortDigest } from "../../util/hash.ts";
import { parseJson } from "../../util/json.ts";
import { Refusal } from "../../util/refusal.ts";
import { isPlainText, showJson } from "./values.ts";

type Schema = z.core.JSONSchema.BaseSchema;

/** A form as it was sent. */
export type Form = Readonly<Partial<Record<string, string>>>;

/** A browser sends every line break as CRLF. */
export async function readForm(c: Context): Promise<Form> {
  const sent = [...new URLSearchParams(bodyText(await c.req.arrayBuffer()))];
  return Object.fromEntries(sent.map(([name, value]) => [name, value.replaceAll("\r\n", "\n")]));
}

export interface Field {
  /** In the form. */
  name: string;
  /** The argument. Absent if the field holds them all. */
  key?: string;
  kind: "text" | "number" | "choice" | "json";
  /** What the field holds until someone changes it. */
  initial: string;
  required: boolean;
  description?: string;
  /** For a choice: each as JSON. */
  options?: string[];
}

const PREFIX = "arg-";

/** A field for each argument that the schema names or, if it does not name them all, one for all as JSON. */
export function fieldsOf({ properties = {}, required = [] }: Schema, input: unknown): Field[] {
  const values = new Map(Object.entries(Object(input)));
  const named = Object.entries(properties);
  if (named.length === 0 || [...values.keys()].some((key) => !Object.hasOwn(properties, key)))
    return [{ name: "input", kind: "json", initial: showJson(input, 2), required: true }];
  return named.map(([key, given]) => {
    const schema: Schema = Object(given);
    const value = values.get(key);
    const options = (schema.type === "boolean" ? [true, false] : schema.enum)?.map((each) => showJson(each));
    const kind = kindOf(schema, value, options);
    return {
      name: `${PREFIX}${shortDigest([key, kind]).slice(0, 12)}`,
      key,
      kind,
      initial: value === undefined ? "" : kind === "text" ? String(value) : showJson(value, 2),
      required: required.includes(key),
      description: schema.description,
      options,
    };
  });
}

function kindOf({ type }: Schema, value: unknown, options: string[] | undefined): Field["kind"] {
  if (options) return value === undefined || options.includes(showJson(value)) ? "choice" : "json";
  if (type === "number" || type === "integer") return "number";
  // A browser would change a carriage return, and a person would not see a hidden character.
  return type === "string" && (value === undefined || isPlainText(value)) ? "text" : "json";
}

/** Some browsers compose accents in what they send. */
const isChanged = ({ name, initial }: Field, form: Form): boolean =>
  (form[name] ?? initial).normalize() !== initial.normalize();

export const changedFields = (fields: Field[], form: Form): Field[] =>
  fields.filter((field) => isChanged(field, form));

/** The arguments with the form's changes, or nothing if it has none. An untouched field is never parsed. */
export function readEdit(fields: Field[], input: unknown, form: Form): unknown {
  // Passing over such a field would approve the original in place of the edit.
  const isStale = (name: string): boolean =>
    (name === "input" || name.startsWith(PREFIX)) && !fields.some((field) => field.name === name);
  if (Object.keys(form).some(isStale))
    throw new Refusal(
      "invalid_request",
      "The tool has changed since this page was opened. Check the form again.",
    );

  const changed = changedFields(fields, form);
  if (changed.length === 0) return undefined;
  const values = new Map(Object.entries(Object(input)));
  for (const field of changed) {
    const text = form[field.name] ?? "";
    if (field.key === undefined) return bodyJson(text, "The edit");
    const value = readValue(field, text);
    if (value === undefined) values.delete(field.key);
    else values.set(field.key, value);
  }
  return Object.fromEntries(values);
}

/** An empty field leaves its argument out. */
function readValue({ kind, key, required }: Field, text: string): unknown {
  if (kind === "text") return text === "" && !required ? undefined : text;
  if (text.trim() === "") return undefined;
  if (kind !== "number") return bodyJson(text, key);
  if (/^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i.test(text.trim())) return parseJson(text);
  throw new Refusal("invalid_request", `${key}: write a number, such as 1250 or 0.5.`);
}
