import { z } from "zod";
import { StorageError } from "../storage/store.ts";
import { Refusal } from "../util/refusal.ts";

const filter = z.enum(["sender", "topics", "self", "bots", "when", "loop"]);
export type Filter = z.infer<typeof filter>;

export const storedOutcome = z.object({
  agent: z.string().optional().describe("Absent if it was refused before any agent saw it."),
  outcome: z
    .enum(["started", "joined", "kept", "duplicate", "skipped", "cancelled", "filtered", "refused", "failed"])
    .describe(`"refused" is the sender's fault, and "failed" the app's. Either can be sent again.`),
  by: filter.optional(),
  reason: z.string().optional(),
});

/** What became of a delivery, a slot or an event, for one agent. */
export interface Outcome extends z.infer<typeof storedOutcome> {
  /** The run that it started, joined, repeated, cancelled or was skipped for. */
  id?: string;
  /** What was thrown. It may quote the payload, and so is never stored. */
  error?: unknown;
}

export const isProblem = ({ outcome }: Outcome): boolean => outcome === "refused" || outcome === "failed";

export const filtered = (by: Filter, reason: string): Outcome => ({ outcome: "filtered", by, reason });

export function outcomeOfError(error: unknown): Outcome {
  if (error instanceof Refusal) {
    // A parser's complaint goes on to quote the body.
    return { outcome: "refused", reason: error.message.replace(/(not valid JSON):.*/s, "$1."), error };
  }
  const cause = error instanceof StorageError ? "Storage could not be reached." : "The trigger's code threw.";
  return { outcome: "failed", reason: `${cause} The app's log has the cause.`, error };
}

/** Runs one agent's part, so that its failure leaves the other agents' parts alone. */
export async function outcomeFor(agent: string, work: () => Promise<Outcome>): Promise<Outcome> {
  return { agent, ...(await work().catch(outcomeOfError)) };
}

/** Throws the error that the sender should see, if any: rather one that makes it try again. */
export function throwProblem(outcomes: readonly Outcome[]): void {
  const problem = outcomes.find(({ outcome }) => outcome === "failed") ?? outcomes.find(isProblem);
  if (problem) throw problem.error;
}
