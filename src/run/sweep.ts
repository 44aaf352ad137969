import type { Runtime, Signal } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import type { Change } from "../storage/store.ts";
import { newCommit } from "../storage/store.ts";
import { runDueSchedules } from "../triggers/schedules/scheduler.ts";
import { HOUR, SECOND } from "../util/duration.ts";
import { firstWakeId, parseDueMember, type RunRef, WAKE_HORIZON_MS } from "./due.ts";
import { readLengths } from "./journal.ts";

const PAGE = 200;
/** Bounds one sweep. What is left is still due at the next. */
const MAX_PAGES = 50;
const LOOK_AGAIN_MS = { atFirst: 6 * SECOND, later: 40 * SECOND };

const idsOf = (runs: RunRef[]): string[] => runs.map(({ runId }) => runId);

/** What the sweep does about one member of a timetable. */
interface Reminder {
  signal: Signal;
  lookAgainMs: number;
  changes?: Change[];
}

/** Wakes the runs, sends the notices and starts the slots that are due. Resolves to how many it woke. */
export async function sweep(rt: Runtime): Promise<number> {
  const runs = await sweepTimetable(rt, keys.dueRuns, (members) => remindRuns(rt, members));
  const notices = await sweepTimetable(rt, keys.dueNotices, async (members) =>
    members.map((noticeId) => ({ signal: { kind: "notice", noticeId }, lookAgainMs: LOOK_AGAIN_MS.later })),
  );
  await runDueSchedules(rt);
  return runs + notices;
}

/** For the engine's own sweep, whose rounds are too far apart to meet a deadline. */
export async function wakeAtDeadlines(rt: Runtime): Promise<void> {
  const now = rt.now();
  const soon = await rt.store.due(keys.dueRuns, now + WAKE_HORIZON_MS, PAGE * MAX_PAGES);
  const ahead = soon.filter(({ at }) => at > now);
  for (let from = 0; from < ahead.length; from += PAGE) {
    const runs = ahead
      .slice(from, from + PAGE)
      .map(({ member, at }) => ({ ...parseDueMember(member), at, dedupeId: `${member}:${at}` }));
    const journals = await readLengths(rt.store, idsOf(runs));
    // A run that has yet to start has no deadline.
    const begun = runs.filter((_, index) => journals[index]?.length !== 1);
    await rt.signal(begun.map((run): Signal => ({ kind: "run", ...run })));
  }
}

async function sweepTimetable(
  rt: Runtime,
  key: string,
  remind: (members: string[]) => Promise<Reminder[]>,
): Promise<number> {
  const now = rt.now();
  let count = 0;
  for (let page = 0; page < MAX_PAGES; page++) {
    const due = await rt.store.due(key, now, PAGE);
    if (due.length === 0) break;
    const reminders = await remind(due.map(({ member }) => member));
    if (!(await rt.signal(reminders.map(({ signal }) => signal)))) break;
    const changes = due.flatMap(({ member, at }, index): Change[] => {
      const { lookAgainMs = 0, changes: more = [] } = reminders[index] ?? {};
      return [{ op: "postpone", key, member, from: at, to: now + lookAgainMs }, ...more];
    });
    await rt.store.commit(newCommit(changes));
    count += due.length;
    if (due.length < PAGE) break;
  }
  return count;
}

/**
 * A run that is due has either lost its wake or stands in the engine's queue, and the sweep can't tell
 * which. The engine drops a wake whose id it has seen, so ids change quickly at first and then ever more
 * slowly: a lost wake is made up for soon, and a long queue is not flooded.
 */
async function remindRuns(rt: Runtime, members: string[]): Promise<Reminder[]> {
  const runs = members.map(parseDueMember);
  const journals = await readLengths(rt.store, idsOf(runs), keys.rewakes);
  return runs.map((run, index) => {
    const { length = 0, value } = journals[index] ?? {};
    const [lengthThen, timesThen = 0] = (value ?? "").split(" ").map(Number);
    const times = lengthThen === length ? timesThen : 0;
    const first = length === 1;
    const dedupeId =
      first && rt.agents.get(run.agent)?.throttle
        ? firstWakeId(run.runId, rt.now())
        : `${run.runId}:${length}:${Math.ceil(Math.log2(times + 1) / 2)}`;
    return {
      signal: { kind: "run", ...run, first, dedupeId },
      lookAgainMs: times < 4 ? LOOK_AGAIN_MS.atFirst : LOOK_AGAIN_MS.later,
      changes: [{ op: "set", key: keys.rewakes(run.runId), value: `${length} ${times + 1}`, ttlMs: HOUR }],
    };
  });
}
