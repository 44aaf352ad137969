import { z } from "zod";
import { SetupError } from "./setup-error.ts";

/** Parses the options of a definition, or throws a `SetupError` that lists all that is wrong with them. */
export function checkOptions<T>(kind: string, schema: z.ZodType<T>, options: unknown): T {
  const result = schema.safeParse(options);
  if (result.success) return result.data;
  const { name } = Object(options) as { name?: unknown };
  const subject = typeof name === "string" ? `${kind} "${name}"` : kind;
  throw new SetupError(`${subject}: ${listProblems(result.error)}`);
}

export function listProblems(error: z.ZodError): string {
  return error.issues
    .map(({ path, message }) => (path.length ? `${path.join(".")}: ${message}` : message))
    .join("\n  ");
}

/** An object whose unknown keys are errors: a misspelt `approval` must not be silently ignored. */
export function options<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys"
        ? `there is no option "${issue.keys.join('", "')}". The options are ${Object.keys(shape).join(", ")}.`
        : undefined,
  });
}

const NAME_RULE = "use 1 to 64 letters, digits, _ or -.";
export const name = z.string(NAME_RULE).regex(/^[A-Za-z0-9_-]{1,64}$/, NAME_RULE);

export const fn = <F>(): z.ZodType<F> =>
  z.custom<F>((value) => typeof value === "function", "give a function.");

export const zodSchema = z.custom<z.ZodType>(
  (value) => value instanceof z.ZodType,
  "give a zod 4 schema, such as z.object({ id: z.string() }).",
);

export function checkUnique(what: string, names: string[]): void {
  const twice = names.find((each, index) => names.indexOf(each) !== index);
  if (twice !== undefined) throw new SetupError(`${what} "${twice}" is used twice. Rename one of the two.`);
}

/** Accepts what the function `kind` returned. Going by a field lets two copies of this package mix. */
export const madeBy = <T extends { kind: string }>(kind: T["kind"], maker: string = kind): z.ZodType<T> =>
  z.custom<T>((value) => Object(value).kind === kind, `make it with ${maker}({ ... }).`);
