import { DAY } from "../../../src/util/duration.ts";
import { eventIn, eventOf, type Stored } from "../books.ts";
import type { World } from "../world.ts";

/** Senders try until they are answered, so in the end every event was accepted. */
export function checkEvents(world: World): void {
  const { journals, receipts } = world.books;
  for (const event of world.schedule.events.keys()) {
    const runs = [...journals]
      .filter(([runId, journal]) => eventOf(journal) === event && !world.books.parentOf(runId))
      .map(([runId]) => runId);
    const told = [...(receipts.get(event) ?? [])];
    if (runs.length !== 1 || told.length !== 1 || told[0] !== runs[0]) {
      world.violate(
        "an event has one run",
        `event-${event} has [${runs}], and its sender was told [${told}].`,
      );
    }
  }
}

/** Each event starts a run, is read by one, or is dropped by a cancel that came after it. */
export function checkThread(world: World): void {
  const settled: number[] = [];
  let freeAt = 0;
  for (const [runId, journal] of world.books.journals) {
    if ((journal[0]?.storedAt ?? 0) < freeAt)
      world.violate("a thread has one open run", `${runId} began early.`);
    freeAt = journal.at(-1)?.storedAt ?? 0;
    settled.push(eventOf(journal));
    const unread: number[] = [];
    for (const { entry } of journal) {
      if (entry.type === "event.received") unread.push(eventIn(entry.input.text));
      if (entry.type === "model.requested" && unread.length > 0) world.reach("an event joins a run");
      if (entry.type === "model.requested" || entry.type === "cancel.requested")
        settled.push(...unread.splice(0));
    }
    if (unread.length > 0) world.reach("an event is handed on to the next run");
  }
  for (const event of world.schedule.events.keys()) {
    const times = settled.filter((each) => each === event).length;
    if (times !== 1) world.violate("an event has one run", `event-${event} was taken ${times} times.`);
  }
}

export function checkPayloads(world: World, runId: string, journal: Stored[]): void {
  const last = journal.at(-1)?.entry;
  if (last?.type !== "run.ended" || last.status !== "succeeded") return;
  const used = (last.result as number[]).toSorted();
  const sent = [...(world.schedule.events[eventOf(journal)]?.payloadsAfterMs.keys() ?? [])];
  // A payload is kept for 30 days, and a run can wait that long for a person.
  const mayHaveExpired = last.at - (journal[0]?.entry.at ?? 0) > 30 * DAY;
  if (`${used}` !== `${sent.filter((each) => !mayHaveExpired || used.includes(each))}`)
    world.violate("a payload is used once", `${runId} used [${used}] of [${sent}].`);
}
