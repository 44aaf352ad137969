import { z } from "zod";
import type { Redact } from "../util/cut.ts";
import { shorten } from "../util/text.ts";

/** A write that a `suggest` agent would have made. */
export const proposed = z.object({
  tool: z.string(),
  input: z.unknown(),
  /** The arguments that came from the context. */
  bound: z.array(z.string()).optional(),
});

const action = proposed.extend({ operationId: z.string() });

export const done = action.extend({
  /** The start of what the tool, or `reconcile`, returned. The trace has the rest. */
  evidence: z.string(),
  /** "the tool", "reconcile", "a late reply", or a person's name. */
  confirmedBy: z.string(),
  approvedBy: z.array(z.string()),
  at: z.string(),
});

export const uncertain = action.extend({ cause: z.string() });

export const actions = z.object({
  done: z.array(done),
  uncertain: z.array(uncertain),
  proposed: z.array(proposed),
});

/** Arguments as a model may read them: without those that are bound. */
export function freeArguments({ input, bound }: { input: unknown; bound?: string[] }): string {
  return (
    JSON.stringify(
      bound
        ? Object.fromEntries(Object.entries(Object(input)).filter(([key]) => !bound.includes(key)))
        : input,
    ) ?? ""
  );
}

export const describeCall = (call: z.infer<typeof proposed>, maxChars: number, redact?: Redact): string =>
  `${call.tool} ${shorten(freeArguments(call), maxChars, redact)}`;

export const need = z.object({
  kind: z.enum([
    "approval",
    "outcome",
    "question",
    "expired",
    "not_run",
    "budget",
    "blocked",
    "code",
    "flagged",
    "failed",
    "stopped",
  ]),
  message: z.string(),
  tool: z.string().optional(),
  approvalId: z.string().optional(),
});
