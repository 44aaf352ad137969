import { keepText } from "../calls/stored-text.ts";
import { asKept } from "../records/redaction.ts";
import type { Content } from "../run/entry-parts.ts";
import { patiently } from "../run/lease.ts";
import type { Scope } from "../run/turn.ts";
import { INLINE_VALUE_BYTES } from "./values.ts";

/** A step's result as the journal holds it: without secrets, and in the blob store if it is large. */
export const keepValue = ({ rt, runId, secrets }: Scope, json: string): Promise<Content> =>
  patiently(rt, () =>
    keepText(rt.blobs, runId, secrets.redact(json), {
      inlineBytes: INLINE_VALUE_BYTES,
      redact: asKept({ rt, secrets }),
    }),
  );
