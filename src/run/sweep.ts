import type { Runtime, Signal } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import type { Change, Scheduled } from "../storage/store.ts";
import { MINUTE, SECOND } from "../util/duration.ts";
import { parseDueMember } from "./due.ts";
import { createdAt } from "./ids.ts";

const PAGE = 200;
/** Bounds one sweep. What is left is still due at the next. */
const MAX_PAGES = 50;
const LOOK_AGAIN_MS = 30 * SECOND;
const SAME_WAKE_MS = 10 * MINUTE;

/**
 * The engine drops a wake whose id it has seen, so a run that only stands in a queue is not queued again
 * by every sweep. The id changes in time, in case the engine lost the first: for a run that is yet to
 * start, at each doubling of its age, since a throttle counts every start.
 */
export function wakeId(runId: string, journalLength: number, now: number): string {
  const age = Math.max(0, now - createdAt(runId)) / SAME_WAKE_MS;
  return `${runId}:${journalLength}:${Math.floor(journalLength === 1 ? Math.log2(age + 1) : age)}`;
}

/** Wakes the runs, and sends the notices, that are due. Resolves to how many there were. */
export async function sweep(rt: Runtime, until = rt.now()): Promise<number> {
  const runs = await sweepTimetable(rt, keys.dueRuns, until, (due) => runSignals(rt, due));
  const notices = await sweepTimetable(rt, keys.dueNotices, until, async (due) =>
    due.map(({ member }) => ({ kind: "notice", noticeId: member })),
  );
  return runs + notices;
}

async function sweepTimetable(
  rt: Runtime,
  key: string,
  until: number,
  signalsFor: (due: Scheduled[]) => Promise<Signal[]>,
): Promise<number> {
  let count = 0;
  for (let page = 0; page < MAX_PAGES; page++) {
    const due = await rt.store.due(key, until, PAGE);
    if (due.length === 0 || !(await rt.signal(await signalsFor(due)))) break;
    const to = until + LOOK_AGAIN_MS;
    const changes = due.map(({ member, at }): Change => ({ op: "postpone", key, member, from: at, to }));
    await rt.store.commit({ id: crypto.randomUUID(), checks: [], changes });
    count += due.length;
    if (due.length < PAGE) break;
  }
  return count;
}

async function runSignals(rt: Runtime, due: Scheduled[]): Promise<Signal[]> {
  const runs = due.map(({ member }) => parseDueMember(member));
  const { lists } = await rt.store.read({
    lists: runs.map(({ runId }) => ({ key: keys.journal(runId), from: 0, limit: 0 })),
  });
  return runs.map((run, index) => {
    const length = lists[index]?.length ?? 0;
    return { kind: "run", ...run, first: length === 1, dedupeId: wakeId(run.runId, length, rt.now()) };
  });
}
