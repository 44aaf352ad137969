import type { RunState, Said } from "../run/state.ts";
import { MB } from "../util/text.ts";
import { type RequestSize, sizeOfMessages } from "./size.ts";

/** Shares of the window, and of the room in it: what the preamble, the input and the summary leave. */
const COMPACT_AT = { window: 0.85, room: 0.75 };
const KEEP = { tokens: 20_000, room: 0.2, mediaBytes: 8 * MB };
const COMPACT_AT_MEDIA_BYTES = 16 * MB;

/** How many messages at the start are the input and the last compaction's text. */
export const headLength = ({ summary }: RunState): number => (summary ? 2 : 1);

const mediaBytesOf = (messages: readonly Said[]): number =>
  messages.flatMap(({ attached }) => attached ?? []).reduce((sum, { bytes }) => sum + bytes, 0);

/** Where to cut the transcript, if it is time to and there is something to drop. */
export function cutFor(state: RunState, window: number, size: RequestSize): number | undefined {
  const { messages, overflows, mediaBytes } = state;
  const head = headLength(state);
  const fixed = size.preamble + sizeOfMessages(messages.slice(0, head)).likely;
  const room = Math.max(0, window - fixed);
  // Where little can be dropped, the window's share alone would compact at every turn.
  const limit = Math.max(window * COMPACT_AT.window, window - room * (1 - COMPACT_AT.room));
  const isLong = overflows > 0 || size.likely >= limit;
  if (!isLong && mediaBytes <= COMPACT_AT_MEDIA_BYTES) return undefined;

  const cut = overflows > 1 ? head : startOfKept(messages, Math.min(KEEP.tokens, room * KEEP.room));
  if (cut > head) return isLong || mediaBytesOf(messages.slice(head, cut)) > 0 ? cut : undefined;
  return overflows > 0 && messages.length > head ? messages.length : undefined;
}

/** Only before a reply, so that calls and their results stay or go together. The last reply always stays. */
function startOfKept(messages: readonly Said[], tokens: number): number {
  let [start, kept, media] = [0, 0, 0];
  for (let index = messages.length - 1; index > 0; index--) {
    const one = messages.slice(index, index + 1);
    kept += sizeOfMessages(one).likely;
    media += mediaBytesOf(one);
    if (one[0]?.role !== "assistant") continue;
    if (start > 0 && (kept > tokens || media > KEEP.mediaBytes)) break;
    start = index;
  }
  return start;
}
