import type { z } from "zod";
import type { RunState } from "../run/state.ts";
import { iso } from "../util/text.ts";
import { reportOf } from "./report.ts";
import type { acceptance } from "./report-schema.ts";

/** Nothing for a child, for an open run, and for one that did not succeed and that nobody has marked. */
export function acceptanceOf(state: RunState): z.infer<typeof acceptance> | undefined {
  const { created, ended, marked } = state;
  if (marked)
    return {
      status: marked.accepted ? "accepted" : "rejected",
      by: marked.by,
      at: iso(marked.at),
      note: marked.note,
    };
  if (created.parent || ended?.status !== "succeeded") return undefined;
  return { status: created.accept === "person" || leftWorkUndone(state) ? "pending" : "accepted" };
}

/** By nobody's choice, unlike a denial. Checks that look only at what was done pass such a job. */
function leftWorkUndone(state: RunState): boolean {
  const { needsYou, items = [] } = reportOf(state);
  return (
    needsYou.some(({ kind }) => kind === "expired") ||
    items.some(({ failed, unknown }) => failed + unknown > 0)
  );
}
