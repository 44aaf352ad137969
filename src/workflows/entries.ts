import { z } from "zod";
import { marks } from "../run/changes.ts";
import { entry } from "../run/entry-parts.ts";

export const workflowEntries = [
  /** A step is a call, and ends with "call.finished". */
  entry("step.started", {
    call: z.string(),
    /** For an item its fan-out, and for an item's step that item. */
    within: z.string().optional(),
    kind: z.enum(["run", "tool", "ask", "model", "agent", "sleep", "wait", "each", "item"]),
    name: z.string(),
    /** Of all that makes it this step and no other. */
    digest: z.string(),
    arguments: z.string().optional(),
    /** When a sleep ends, or a wait gives up. */
    until: z.number().optional(),
    /** Where a wait's events go. */
    mailbox: z.string().optional(),
    fan: z
      .object({
        size: z.number(),
        concurrency: z.number(),
        together: z.boolean(),
        keyed: z.boolean().optional(),
      })
      .optional(),
    /** What keeps other runs from doing an item, and for how long. */
    claim: z.object({ key: z.string(), ms: z.number() }).optional(),
    /** Why an item is another run's. */
    taken: z.string().optional(),
  }),
  /** The call needs approval, and will be put to people along with the other items' calls. */
  entry("step.held", { call: z.string() }),
  entry("step.listening", { call: z.string() }),
  /** Whether the code had a use for a wait's payload, where that was in doubt. If not, it was given back. */
  entry("step.weighed", { call: z.string(), used: z.boolean() }),
  /** The step's child has been told to stop. */
  entry("step.called_off", { call: z.string(), how: z.enum(["gently", "firmly"]) }),
  /** The run goes on with other code, which takes the same steps so far. */
  entry("workflow.revised", { code: z.string() }),
  /** Only items that wait for a person are left, so the schedule's next run need not wait. */
  entry("workflow.returned", {}),
  /** The run fails for this reason, once what it has begun is settled. */
  entry("workflow.failing", { reason: z.string() }),
] as const;

/** An arrival: what a wait was for, as JSON. */
export const stepHeard = entry("step.heard", {
  call: z.string(),
  json: z.string(),
  marks,
  /** One payload can go to several waits at once. */
  delivery: z.object({ id: z.string(), waits: z.number() }).optional(),
});
