// Apart from the code that makes a report, which is in an import cycle with those who need the schema as they load.
import { z } from "zod";
import { actions, need } from "./action.ts";

/** What became of a fan-out's items. Those that are open, or that the run did not get to, are `unfinished`. */
const tally = z.object({
  step: z.string(),
  total: z.number(),
  done: z.number(),
  skipped: z.number(),
  declined: z.number(),
  failed: z.number(),
  unknown: z.number(),
  unfinished: z.number(),
});
export type Tally = z.infer<typeof tally>;

const checkResult = z.object({
  name: z.string(),
  status: z.enum(["pending", "passed", "failed"]),
  problem: z.string().optional(),
  at: z.string().optional().describe("When the check last ran."),
});
export type CheckResult = z.infer<typeof checkResult>;

/** Made from the journal alone: writes that happened, that may have, and that were only proposed, a child's among them. */
export const runReport = actions.extend({
  needsYou: z.array(need),
  checks: z.array(checkResult),
  checked: z.string().describe("What the checks come to, in a sentence."),
  items: z.array(tally).optional().describe("For a workflow that has fanned out."),
});
export type Report = z.infer<typeof runReport>;

export const acceptanceStatus = z.enum(["accepted", "rejected", "pending"]);

export const acceptance = z.object({
  status: acceptanceStatus,
  by: z.string().optional().describe("Absent where it goes by the checks."),
  at: z.string().optional(),
  note: z.string().optional(),
});
