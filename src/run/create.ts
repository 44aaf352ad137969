import { guessLessons } from "../lessons/active.ts";
import { identify } from "../people/identity.ts";
import { listRun, rowChanges } from "../records/row.ts";
import { claimBlobs, STRAY_AFTER_MS } from "../records/strays.ts";
import type { ReadyAgent, Runtime, Signal } from "../runtime.ts";
import { blobKeys, keys } from "../storage/keys.ts";
import type { Change, Check } from "../storage/store.ts";
import { newCommit } from "../storage/store.ts";
import { isOthersThread, othersThread } from "../threads/access.ts";
import { holdThread, readThread, threadKey } from "../threads/thread.ts";
import { DAY } from "../util/duration.ts";
import { arrivalEffects } from "./arrivals.ts";
import { addMarks } from "./changes.ts";
import { dueAt, firstWake, firstWakeId, WAKE_PATIENCE_MS } from "./due.ts";
import { type Arrival, type EntryOf, stamp } from "./entries.ts";
import { fold } from "./fold.ts";
import { isRunId, newRunId } from "./ids.ts";
import type { Effects } from "./lease.ts";
import { bring, checkContext, type Occurrence } from "./occurrence.ts";

/** The promise is 30 days. The extra one is for clocks that disagree. */
export const REMEMBER_MS = 31 * DAY;

/** What became of an occurrence. `id` is the run that it started, joined, repeated or was skipped for. */
export interface Accepted {
  outcome: "started" | "joined" | "kept" | "duplicate" | "skipped" | "cancelled";
  id: string;
  /** For a duplicate, that of the first. */
  digest?: string;
}

/** Deduplicates an occurrence, and starts its run or joins its thread's, in one commit. */
export async function acceptOccurrence(
  rt: Runtime,
  agent: ReadyAgent,
  occurrence: Occurrence,
): Promise<Accepted> {
  const { trigger, slack, skipIfBusy } = occurrence;
  const { context, redact } = await checkContext(rt, agent, occurrence.context);
  const from = occurrence.from && identify(rt.app.people, occurrence.from);
  const key = occurrence.thread === undefined ? undefined : threadKey(agent, occurrence.thread);
  // It comes round again if the thread's run began or ended meanwhile, or the lessons have changed.
  for (let again = false; ; again = true) {
    const { lessons, checks } = await guessLessons(rt, agent, context, again);
    const thread = key === undefined ? undefined : await readThread(rt, key);
    if (thread && (await isOthersThread(rt, trigger, thread))) return refuseUnlessRepeat(rt, occurrence);
    const id = thread?.openRun ?? newRunId(rt.now());
    const run = { runId: id, agent: agent.name };
    const outcome = !thread?.openRun ? "started" : skipIfBusy ? "skipped" : "joined";
    const began = rt.now();
    const { input, changes } =
      outcome === "skipped" ? {} : await bring(rt, id, agent.input, occurrence, redact);
    // The process was frozen, and what it had stored may be deleted as stray.
    if (rt.now() - began > STRAY_AFTER_MS / 2) continue;

    let effects: Effects = { changes: [], signals: [] };
    if (input && outcome === "joined") {
      effects = arrivalEffects(rt, run, {
        type: "event.received",
        trigger,
        input,
        changes,
        context,
        from,
        slack,
      });
    } else if (input) {
      const earlier = skipIfBusy ? undefined : thread?.history;
      const inherited = earlier ? { ...changes, marks: addMarks(changes?.marks, thread?.marks) } : changes;
      effects = creationEffects(rt, {
        ...run,
        trigger,
        input,
        changes: inherited,
        context,
        requester: from,
        slack,
        thread: key,
        earlier,
        lessons,
      });
    }
    const accepted = await commitOnce(
      rt,
      occurrence,
      { outcome, id },
      thread ? [thread.unchanged, ...checks] : checks,
      effects,
    );
    // At once, since a sender that retries a large request would pile these up.
    if (outcome === "started" && accepted?.id !== id && (input?.stored || changes?.files))
      await rt.blobs.deleteFolder(blobKeys.run(id));
    if (accepted?.outcome === "duplicate") await wakeIfNew(rt, accepted.id, agent.name);
    if (accepted) return accepted;
  }
}

/** A sender that got no reply sends again, and the process may have died before it woke the run. */
async function wakeIfNew(rt: Runtime, runId: string, agent: string): Promise<void> {
  const now = rt.now();
  // While the id is still the first wake's, the engine drops this one if that did get through.
  if (isRunId(runId) && firstWakeId(runId, now) === firstWakeId(runId, 0))
    await rt.signal([firstWake({ runId, agent }, now)]);
}

/** Cancels the open run of a thread, once. Resolves to nothing if there is none. */
export async function cancelThread(
  rt: Runtime,
  agent: ReadyAgent,
  occurrence: Pick<Occurrence, "once" | "trigger"> & { thread: string },
): Promise<Accepted | undefined> {
  for (;;) {
    const thread = await readThread(rt, threadKey(agent, occurrence.thread));
    if (await isOthersThread(rt, occurrence.trigger, thread)) return refuseUnlessRepeat(rt, occurrence);
    if (!thread.openRun) {
      // Remembered all the same, or a redelivery could cancel a later run.
      const seen = await commitOnce(rt, occurrence, { outcome: "skipped", id: "" }, [thread.unchanged], {
        changes: [],
        signals: [],
      });
      if (seen) return seen.id ? seen : undefined;
      continue;
    }
    const effects = arrivalEffects(
      rt,
      { runId: thread.openRun, agent: agent.name },
      { type: "cancel.requested" },
    );
    const accepted = await commitOnce(
      rt,
      occurrence,
      { outcome: "cancelled", id: thread.openRun },
      [thread.unchanged],
      effects,
    );
    if (accepted) return accepted.id ? accepted : undefined;
  }
}

/** Resolves to nothing if one of `checks` failed. */
export async function commitOnce(
  rt: Runtime,
  { once, digest }: Pick<Occurrence, "once" | "digest">,
  accepted: Accepted,
  checks: Check[],
  { changes, signals }: Effects,
): Promise<Accepted | undefined> {
  const onceKeys = once.map(keys.once);
  const value = JSON.stringify({ id: accepted.id, digest });
  const result = await rt.store.commit(
    newCommit(
      [...onceKeys.map((key): Change => ({ op: "set", key, value, ttlMs: REMEMBER_MS })), ...changes],
      [...onceKeys.map((key): Check => ({ is: "absent", key })), ...checks],
    ),
  );
  if (result === "applied") {
    await rt.signal(signals);
    return accepted;
  }
  return findRepeated(rt, once);
}

async function refuseUnlessRepeat(rt: Runtime, { once }: Pick<Occurrence, "once">): Promise<Accepted> {
  const first = await findRepeated(rt, once);
  if (!first) throw othersThread();
  return first;
}

async function findRepeated(rt: Runtime, once: Occurrence["once"]): Promise<Accepted | undefined> {
  const first = (await rt.store.read({ values: once.map(keys.once) })).values.find(Boolean);
  return first ? { ...(JSON.parse(first) as Omit<Accepted, "outcome">), outcome: "duplicate" } : undefined;
}

/** What a commit must change, and then signal, for a run to exist. */
export function creationEffects(
  rt: Runtime,
  created: Omit<EntryOf<"run.created">, "v" | "at" | "type" | "budget">,
  arrivals: Arrival[] = [],
): Effects {
  const now = rt.now();
  const { runId, agent, thread } = created;
  const inRole = created.parent?.role !== undefined;
  const own = rt.agents.get(agent);
  const { definitionOfDone, code, accept } = (inRole ? undefined : own) ?? {};
  const { usd = 0, turns = 0, toolCalls = 0, time = 0 } = { ...own?.budget, ...created.parent?.grant };
  const first = stamp(
    {
      type: "run.created",
      ...created,
      budget: { usd, turns, toolCalls, time },
      accept: accept === "person" ? accept : undefined,
      checks: definitionOfDone?.checks.map(({ name }) => name),
      code,
    },
    now,
  );
  const items = [first, ...arrivals.map((arrival) => stamp(arrival, now))].map((entry) =>
    JSON.stringify(entry),
  );
  // A throttle has counted its parent already.
  const wake: Signal = { kind: "run", runId, agent, first: !inRole, dedupeId: firstWakeId(runId, now) };
  return {
    changes: [
      { op: "append", key: keys.journal(runId), items },
      ...(created.parent ? [] : [listRun(runId), ...rowChanges(rt, fold([first]))]),
      dueAt(created, now + WAKE_PATIENCE_MS),
      ...(thread ? [holdThread(thread, runId)] : []),
      ...claimBlobs(runId, [first, ...arrivals]),
    ],
    signals: [wake],
  };
}
