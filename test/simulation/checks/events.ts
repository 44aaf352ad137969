import { eventOf } from "../senders.ts";
import type { World } from "../world.ts";

/** Senders try until they are answered, so in the end every event was accepted. */
export function checkEvents(world: World): void {
  const { journals, receipts } = world.books;
  for (const event of world.schedule.events.keys()) {
    const runs = [...journals].filter(([, journal]) => eventOf(journal) === event).map(([runId]) => runId);
    const told = [...(receipts.get(event) ?? [])];
    if (runs.length !== 1 || told.length !== 1 || told[0] !== runs[0]) {
      world.violate(
        "an event has one run",
        `event-${event} has [${runs}], and its sender was told [${told}].`,
      );
    }
  }
}
