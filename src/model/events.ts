import { createParser, type EventSourceMessage } from "eventsource-parser";
import { NotAStreamError, StreamError } from "./faults.ts";
import { asFields, type Fields } from "./json.ts";

const LINGER_MS = 1000;

/** A reply's server-sent events, as JSON. `onBytes` also hears the comments that servers send while they work. */
export async function* eventsOf(response: Response, onBytes: () => void): AsyncIterable<Fields> {
  const type = response.headers.get("content-type") ?? "no content type";
  // Judged by the events too, since a few servers stream them under another content type.
  let isStream = /^text\/event-stream/i.test(type);
  const arrived: EventSourceMessage[] = [];
  const parser = createParser({ onEvent: (event) => arrived.push(event) });
  const decoder = new TextDecoder();
  const reader = response.body?.getReader();
  try {
    for (let isOver = false; !isOver; ) {
      const bytes = (await reader?.read())?.value;
      isOver = !bytes;
      onBytes();
      // Some servers end their last event with the stream, and not with an empty line.
      parser.feed(bytes ? decoder.decode(bytes, { stream: true }) : "\n\n");
      for (const event of arrived.splice(0)) {
        isStream = true;
        if (event.data.startsWith("[DONE]")) return;
        if (event.data) yield fieldsOf(event);
      }
    }
  } finally {
    void letGo(reader);
  }
  if (!isStream) throw new NotAStreamError(type);
}

function fieldsOf({ event, data }: EventSourceMessage): Fields {
  let fields: Fields;
  try {
    fields = asFields(JSON.parse(data));
  } catch {
    // The parser's own message would quote the reply.
    throw new Error("An event of the stream is malformed.");
  }
  if (fields.error || event === "error") throw new StreamError(fields.error ?? fields);
  return fields;
}

/** A stream that is about to end is left to, since cancelling it would close a connection that can be used again. */
async function letGo(reader: ReadableStreamDefaultReader | undefined): Promise<void> {
  const cancel = (): unknown => reader?.cancel().catch(() => {});
  const timer = setTimeout(cancel, LINGER_MS);
  const rest = await reader?.read().catch(() => undefined);
  clearTimeout(timer);
  if (rest?.value) cancel();
}
