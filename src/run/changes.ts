import { z } from "zod";
import { fileRef } from "../files/ref.ts";

/** What a run has seen. Once set, a mark stays. */
export const marks = z.object({ untrusted: z.boolean(), private: z.boolean() }).partial();
export type Marks = z.infer<typeof marks>;

const mediaRef = fileRef.extend({ path: z.string() });
export type MediaRef = z.infer<typeof mediaRef>;

/** What a call or a hook changed about its own run. It is stored with the result, so both count or neither. */
export const changes = z
  .object({
    state: z.record(z.string(), z.object({ value: z.unknown(), shown: z.boolean().optional() })),
    /** Null removes one. */
    files: z.record(z.string(), fileRef.nullable()),
    media: z.array(mediaRef),
    notes: z.array(z.string()),
    /** For a person to look at, whatever the model makes of it. */
    flags: z.array(z.string()),
    /** What the run lacks, and can't go on without. */
    lacking: z.string(),
    marks,
  })
  .partial();
export type Changes = z.infer<typeof changes>;

export function addMarks(a: Marks = {}, b: Marks = {}): Marks {
  return { untrusted: a.untrusted || b.untrusted || undefined, private: a.private || b.private || undefined };
}

export const ifAny = <T extends object>(fields: T): T | undefined =>
  Object.values(fields).some(Boolean) ? fields : undefined;
