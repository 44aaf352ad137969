import type { Content } from "../run/entry-parts.ts";
import type { Blobs } from "../storage/blobs.ts";
import { parseJson, toText } from "../util/json.ts";
import { KB } from "../util/text.ts";

/** A value as it comes back from the journal. */
export type Json<T> = unknown extends T
  ? unknown
  : T extends { toJSON(): infer Text }
    ? Text
    : T extends ReadonlyMap<unknown, infer Value>
      ? Record<string, Json<Value>>
      : T extends ReadonlySet<infer Value>
        ? Json<Value>[]
        : T extends bigint
          ? number | string
          : T extends object
            ? { [Key in keyof T]: Json<T[Key]> }
            : T;

export const NO_RESULT = "(no result)";
/** Larger values go to the blob store: a run has thousands, and reads them all to resume. */
export const INLINE_VALUE_BYTES = 8 * KB;

export const toJsonText = (value: unknown): string =>
  value === undefined ? NO_RESULT : toText([value]).slice(1, -1);

export const fromJsonText = (text: string): unknown => (text === NO_RESULT ? undefined : parseJson(text));

export async function wholeText(blobs: Blobs, { text, stored }: Content): Promise<string> {
  if (!stored) return text;
  const bytes = await blobs.get(stored.key);
  if (!bytes) throw new Error(`${stored.key} is no longer in the blob store.`);
  return new TextDecoder().decode(bytes);
}
