import { EventSourceParserStream } from "eventsource-parser/stream";
import type { Entry } from "../../run/entries.ts";
import { sleep } from "../../util/time.ts";
import type { Client } from "./request.ts";
import { type Patience, patiently } from "./retry.ts";

export interface RunEvent {
  /** Its place in the journal, from 1. */
  position: number;
  entry: Entry;
}

export interface FollowOptions extends Patience {
  /** The position of the last event that is already known. */
  after?: number;
}

/** So that a stream that keeps closing at once is not asked for in a tight loop. */
const EMPTY_STREAM_PAUSE_MS = 500;

/** Each entry of a run, once and in order, until the run has ended. It resumes after a lost connection. */
export async function* followRun(
  belay: Client,
  id: string,
  options: FollowOptions = {},
): AsyncGenerator<RunEvent> {
  const { signal } = options;
  for (let position = options.after ?? 0; ; ) {
    const from = position;
    const headers = { "last-event-id": String(from) };
    const { status, body } = await patiently(
      () => belay("GET /runs/:id/events", { id, headers, signal }),
      options,
    );
    if (status === 204 || !body) return;
    const events = body
      .pipeThrough(new TextDecoderStream())
      .pipeThrough(new EventSourceParserStream())
      .getReader();
    try {
      // A broken stream ends like a whole one: the next request tells which it was.
      const next = () =>
        events.read().then(
          ({ value }) => value,
          () => undefined,
        );
      for (let event = await next(); event; event = await next()) {
        position = Number(event.id);
        yield { position, entry: JSON.parse(event.data) };
      }
    } finally {
      await events.cancel().catch(() => {});
    }
    signal?.throwIfAborted();
    if (position === from) await sleep(EMPTY_STREAM_PAUSE_MS);
  }
}
