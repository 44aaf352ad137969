import { z } from "zod";
import { couldLeak, LEAK_WARNING } from "../boundaries/permission.ts";
import { redactJson } from "../boundaries/redact.ts";
import { asKept } from "../records/redaction.ts";
import { ifAny } from "../run/changes.ts";
import { type Preview, preview } from "../run/entry-parts.ts";
import type { Scope } from "../run/turn.ts";
import { byteLength, describeError, KB } from "../util/text.ts";
import { callHook, type Judged } from "./invoke.ts";

const MAX_PREVIEW_BYTES = 200 * KB;

const given = z.union([z.string().transform((text): Preview => ({ text })), preview.strict()]);

/** What an approver is told beside the arguments: by the tool, and by us. */
export async function previewOf(scope: Scope, judged: Judged): Promise<Preview | undefined> {
  const own = await ownPreview(scope, judged);
  const files = Object.values(judged.files ?? {}).map(
    ({ path, bytes, sha256 }) => `It uses the file ${path} (${bytes} bytes, SHA-256 ${sha256}).`,
  );
  const summary = [own.summary, couldLeak(scope, judged.tool) && LEAK_WARNING, ...files]
    .filter(Boolean)
    .join("\n");
  return ifAny({ ...own, ...(summary && { summary }) });
}

/** A preview only helps: if it can't be had, the person is told so and still sees the exact arguments. */
async function ownPreview(scope: Scope, judged: Judged): Promise<Preview> {
  if (!judged.tool.preview) return {};
  try {
    const made = redactJson(
      given.parse(await callHook(scope, judged, judged.tool.preview)),
      scope.secrets.redact,
    );
    if (byteLength(JSON.stringify(made)) <= MAX_PREVIEW_BYTES) return made;
    return { text: `There is no preview: it is over ${MAX_PREVIEW_BYTES / KB} KB.` };
  } catch (error) {
    return { text: `There is no preview: ${describeError(error, asKept(scope))}` };
  }
}
