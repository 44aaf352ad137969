import { z } from "zod";
import { fileRef } from "../files/ref.ts";

import { MINUTE } from "../util/duration.ts";

export const FORMAT_VERSION = 1;

export const entry = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ v: z.literal(FORMAT_VERSION), at: z.number(), type: z.literal(type), ...shape });

/** What the model reads. If the whole was too large, `text` is a preview and `stored` says where it is. */
export const content = z.object({
  text: z.string(),
  stored: z.object({ key: z.string(), bytes: z.number() }).optional(),
});
export type Content = z.infer<typeof content>;

/** How long a person looked before deciding. A tab that was left open counts for half an hour. */
export const reviewMs = z
  .number()
  .min(0)
  .transform((ms) => Math.min(Math.round(ms), 30 * MINUTE));

/** Null stands for an unknown price. */
export const usd = z.number().nullable();

/** A call's arguments as they are approved and run. `transformed` is what the schema makes of them, and `files` what they name. */
export const fixed = z.object({
  input: z.unknown(),
  transformed: z.unknown().optional(),
  bound: z.array(z.string()).optional(),
  files: z.record(z.string(), fileRef.omit({ key: true }).extend({ path: z.string() })).optional(),
  digest: z.string(),
});
export type Fixed = z.infer<typeof fixed>;

/** What a tool shows of a call: a sentence, a text, a change from `before` to `after`, or several. */
export const preview = z
  .object({ summary: z.string(), text: z.string(), before: z.string(), after: z.string() })
  .partial();
export type Preview = z.infer<typeof preview>;
