import { z } from "zod";
import type { RunInfo } from "../../capabilities/run-info.ts";
import { name, options } from "../../definitions/check.ts";

/** Headers or environment variables. Each is fixed text, or one of the agent's `secrets` after a prefix. */
export type Fields = Record<string, string | { secret: string; prefix?: string }>;

export const fieldOptions = z.record(
  z.string(),
  z.union(
    [z.string(), options({ secret: name, prefix: z.string().optional() })],
    'give text, or { secret: "its name" }.',
  ),
);

const CREDENTIAL_HEADER = /(^|-)(authorization|cookie|api-?key|token|secret)$/i;

export const headerOptions = fieldOptions
  .superRefine((headers, issues) => {
    for (const [header, value] of Object.entries(headers)) {
      if (!/^[\w-]+$/.test(header)) issues.addIssue(`"${header}" is not the name of a header.`);
      if (typeof value === "string" && CREDENTIAL_HEADER.test(header))
        issues.addIssue(
          `only a secret is kept from the model, so write ${header}: { secret: "its name" }, with a prefix such as "Bearer " if it needs one.`,
        );
    }
  })
  .default({});

export const hasSecret = (fields: Fields): boolean =>
  Object.values(fields).some((value) => typeof value !== "string");

export async function fillIn(fields: Fields, run: RunInfo<unknown>): Promise<Record<string, string>> {
  const filled: Record<string, string> = {};
  for (const [field, value] of Object.entries(fields))
    filled[field] =
      typeof value === "string" ? value : (value.prefix ?? "") + (await run.secret(value.secret));
  return filled;
}
