import { z } from "zod";
import { type Preview, preview } from "../run/entries.ts";
import { byteLength, describeError, KB } from "../util/text.ts";
import { callHook, type Judged, type Scope } from "./invoke.ts";

const MAX_PREVIEW_BYTES = 200 * KB;

const given = z.union([z.string().transform((text): Preview => ({ text })), preview.strict()]);

/** A preview only helps: if it can't be had, the person is told so and still sees the exact arguments. */
export async function previewOf(scope: Scope, judged: Judged): Promise<Preview | undefined> {
  if (!judged.tool.preview) return undefined;
  try {
    const made = given.parse(await callHook(scope, judged, judged.tool.preview));
    if (byteLength(JSON.stringify(made)) <= MAX_PREVIEW_BYTES) return made;
    return { text: `There is no preview: it is over ${MAX_PREVIEW_BYTES / KB} KB.` };
  } catch (error) {
    return { text: `There is no preview: ${describeError(error)}` };
  }
}
