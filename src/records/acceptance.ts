import { z } from "zod";
import type { RunState } from "../run/state.ts";
import { iso } from "../util/text.ts";

export const acceptanceStatus = z.enum(["accepted", "rejected", "pending"]);

export const acceptance = z.object({
  status: acceptanceStatus,
  by: z.string().optional().describe("Absent where it goes by the checks."),
  at: z.string().optional(),
  note: z.string().optional(),
});

/** Nothing for a child, for an open run, and for one that did not succeed and that nobody has marked. */
export function acceptanceOf({ created, ended, marked }: RunState): z.infer<typeof acceptance> | undefined {
  if (marked)
    return {
      status: marked.accepted ? "accepted" : "rejected",
      by: marked.by,
      at: iso(marked.at),
      note: marked.note,
    };
  if (created.parent || ended?.status !== "succeeded") return undefined;
  return { status: created.accept === "person" ? "pending" : "accepted" };
}
