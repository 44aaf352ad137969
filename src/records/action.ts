import { z } from "zod";

/** A write that a `suggest` agent would have made. */
export const proposed = z.object({ tool: z.string(), input: z.unknown() });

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
