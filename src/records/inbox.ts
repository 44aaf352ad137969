import { z } from "zod";
import { listApprovals } from "../approvals/open.ts";
import { shownApproval } from "../approvals/view.ts";
import { listOf } from "../http/route.ts";
import { lesson } from "../lessons/lesson.ts";
import { listLessons } from "../lessons/lessons.ts";
import type { Runtime } from "../runtime.ts";
import { runRow } from "./row.ts";
import { findRuns } from "./search.ts";

export const inbox = z.object({
  approvals: listOf(shownApproval),
  runs: listOf(runRow).describe("Those that need a person for anything but an approval."),
  lessons: listOf(lesson).describe("The proposed ones."),
});

export async function readInbox(rt: Runtime, limit: number): Promise<z.infer<typeof inbox>> {
  const [approvals, runs, lessons] = await Promise.all([
    listApprovals(rt, { limit }),
    findRuns(rt, { attention: true, limit }),
    listLessons(rt, { status: "proposed", limit }),
  ]);
  return { approvals, runs, lessons };
}
