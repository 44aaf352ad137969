import { eventIn, type Stored } from "../books.ts";
import type { World } from "../world.ts";

/** Gives the next verdict of the run's plan, and books it. */
export function judge(world: World, runId: string, by: "code" | "reviewer"): true | string {
  const { verdicts } = world.books;
  const plan = world.schedule.events[eventIn(world.books.createdOf(runId).input.text)];
  const verdict = plan?.verdicts[verdicts.filter((each) => each.runId === runId).length] ?? "passes";
  verdicts.push({ runId, by, passed: verdict === "passes" });
  world.reach(`${by} ${verdict}`);
  if (verdict === "throws" && by === "code") throw new Error("connection reset");
  return verdict === "passes" || "It is wrong.";
}

/** A worker that was replaced may still be checking, so a pass need not be the last verdict. */
export function checkDone(world: World, runId: string, journal: Stored[]): void {
  const last = journal.at(-1)?.entry;
  if (
    last?.type !== "run.ended" ||
    last.status !== "succeeded" ||
    !world.books.createdOf(runId).checks?.length
  )
    return;
  for (const by of ["code", "reviewer"]) {
    if (!world.books.verdicts.some((each) => each.runId === runId && each.by === by && each.passed))
      world.violate("a run succeeds only if its checks pass", `${runId} had no pass by ${by}.`);
  }
}
