import { isDeepStrictEqual } from "node:util";
import { listApprovals } from "../../../src/approvals/open.ts";
import type { RunView } from "../../../src/index.ts";
import { getRun } from "../../../src/run/load.ts";
import type { Runtime } from "../../../src/runtime.ts";
import { blobKeys, keys } from "../../../src/storage/keys.ts";
import { MINUTE } from "../../../src/util/duration.ts";
import type { Stored } from "../books.ts";
import type { World } from "../world.ts";

/** After a lost wake: a sweep that is dropped as a repeat, and the next. */
const OVERDUE_MS = 21 * MINUTE;
/** A run that wrote this lately is at work, or was only just woken. */
const AT_WORK_MS = MINUTE;

/** For a while after the last fault. A wait is for something real: a time to come, or a person who knows. */
export async function checkWaits(world: World, rt: Runtime): Promise<void> {
  for (const [runId, journal] of world.books.journals) {
    const last = journal.at(-1);
    if (!last || last.entry.type === "run.ended" || world.now - last.storedAt < AT_WORK_MS) continue;
    const problem = await problemWith(world, rt, await getRun(rt, runId));
    if (problem) world.violate("every run ends or waits on a named thing", `${runId} ${problem}.`);
    else world.reach("a run still waits once faults have stopped");
  }
}

async function problemWith(world: World, rt: Runtime, { id, status, waiting }: RunView) {
  if (!waiting?.reason) return `is ${status}, and nothing is happening`;
  if (Date.parse(waiting.until) < world.now - OVERDUE_MS) return `waited only until ${waiting.until}`;
  const isOpen = (runId: string): boolean => {
    const last = world.books.journals.get(runId)?.at(-1);
    return last?.entry.type !== "run.ended" || world.now - last.storedAt < OVERDUE_MS;
  };
  if (waiting.for === "child" && !world.books.familyOf(id).slice(1).some(isOpen)) return "waits for no child";
  if (waiting.for !== "approval" && waiting.for !== "outcome") return undefined;
  if (Date.parse(waiting.until) < world.now + MINUTE) return undefined;
  const open = (await listApprovals(rt, { limit: 100 })).items.filter(({ runId }) => runId === id);
  const told = open.every(({ id, approvers, votes }) =>
    approvers.every((person) => votes.includes(person) || world.books.notices.has(`${id} ${person}`)),
  );
  return open.length > 0 && told ? undefined : "waits for a person who was not asked";
}

/** For the end of time, when every wait has run out. */
export async function checkSealed(
  world: World,
  rt: Runtime,
  runId: string,
  journal: Stored[],
): Promise<void> {
  if (journal.at(-1)?.entry.type !== "run.ended") {
    return world.violate("every run ends or waits on a named thing", `${runId} never ended.`);
  }
  const { values, lists } = await rt.store.read({
    values: [keys.lease(runId), keys.holder(runId)],
    lists: [{ key: keys.journal(runId), from: 0, limit: 0 }],
  });
  const due = await Promise.all(
    [keys.dueRuns, keys.dueNotices].map((key) => rt.store.due(key, Number.MAX_SAFE_INTEGER, 100)),
  );
  const trace = new TextDecoder().decode((await rt.blobs.get(blobKeys.trace(runId, 0))) ?? undefined);
  const problems = {
    "a lease": values.some(Boolean),
    "a journal": lists[0]?.length !== 0,
    "a due entry": due.flat().some(({ member }) => member.includes(runId.slice("run_".length))),
    "a place among the asking": (await rt.store.members(keys.asking, { limit: 100 })).includes(runId),
    "a trace that is not its journal": !isDeepStrictEqual(
      trace
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line)),
      journal.map(({ entry }) => entry),
    ),
  };
  for (const [what, found] of Object.entries(problems)) {
    if (found) world.violate("an ended run is sealed", `${runId} has ${what}.`);
  }
}
