import type { Call } from "./api.ts";
import { asFields, asList, asText, type Fields, isFields, isJsonObject } from "./json.ts";
import { readArguments } from "./reply.ts";

/** A Chat Completions message, part way through its stream. `extra` holds the provider's own fields. */
export interface PartialMessage {
  text: string;
  refusal: string;
  /** Mistral gives its reasoning as parts of the content. */
  thinking: string;
  calls: PartialCall[];
  extra: Fields;
}

interface PartialCall extends Call {
  index: unknown;
  extra: Fields;
}

export function addDelta(message: PartialMessage, delta: Fields): void {
  // `index` and `channel` label the delta, and are no part of the message.
  const { content, refusal, tool_calls, role: _role, index: _index, channel: _channel, ...extra } = delta;
  message.text += Array.isArray(content) ? textOfParts(content) : asText(content);
  for (const part of asList(content)) message.thinking += textOfParts(asList(part.thinking));
  message.refusal += asText(refusal);
  for (const piece of asList(tool_calls)) addCallPiece(message.calls, piece);
  message.extra = mergeFields(message.extra, extra, () => true);
}

function textOfParts(parts: unknown[]): string {
  return asList(parts)
    .map((part) => (part.type === "text" ? asText(part.text) : ""))
    .join("");
}

function addCallPiece(calls: PartialCall[], piece: Fields): void {
  const { index, id: givenId, type: _type, function: givenFunction, ...extra } = piece;
  const { name: givenName, arguments: givenArguments } = asFields(givenFunction);
  const id = asText(givenId);
  const name = asText(givenName);

  const atIndex = typeof index === "number" ? calls.filter((call) => call.index === index) : calls;
  let call = atIndex.findLast((candidate) => id && candidate.id === id) ?? atIndex.at(-1);
  if (!call || startsAnotherCall(call, id, name)) {
    call = { index, id, name, arguments: "", extra: {} };
    calls.push(call);
  }
  call.id ||= id;
  call.name ||= name;
  call.arguments += readArguments(givenArguments);
  call.extra = mergeFields(call.extra, extra);
}

/** The index can't tell: some servers leave it out, and some give every call index 0. */
function startsAnotherCall(open: PartialCall, id: string, name: string): boolean {
  if (!name || !open.name) return false;
  return name !== open.name || (!!id && !!open.id && id !== open.id) || isJsonObject(open.arguments);
}

/** Some servers restate a call once it is complete. Taken for a second call, it would run twice. */
export function withoutRestatedCalls(calls: PartialCall[]): PartialCall[] {
  return calls.filter((call, position) => {
    const first = calls.find(
      (other) =>
        other.index === call.index &&
        other.name === call.name &&
        (other.id === call.id || !call.id) &&
        (other.arguments === call.arguments || !call.arguments),
    );
    return first === calls[position];
  });
}

/** Below the top of a message, other strings are labels and signatures, which come whole. */
const isProse = (key: string): boolean => key === "text" || key === "summary";

function mergeFields(before: Fields, piece: Fields, comesInPieces = isProse): Fields {
  const merged = { ...before };
  for (const [key, value] of Object.entries(piece)) {
    if (value !== null) merged[key] = mergeValue(merged[key], value, comesInPieces(key));
  }
  return merged;
}

function mergeValue(before: unknown, piece: unknown, comesInPieces: boolean): unknown {
  if (typeof before === "string" && typeof piece === "string") {
    return comesInPieces ? before + piece : piece || before;
  }
  if (Array.isArray(piece)) return piece.reduce(addListEntry, Array.isArray(before) ? before : []);
  return isFields(before) && isFields(piece) ? mergeFields(before, piece) : piece;
}

/** OpenRouter streams one block of reasoning as many entries, and its signature covers the whole. */
function addListEntry(list: unknown[], entry: unknown): unknown[] {
  const last = list.at(-1);
  if (isFields(last) && isFields(entry) && continuesBlock(last, entry)) {
    list[list.length - 1] = mergeFields(last, entry);
  } else {
    list.push(entry);
  }
  return list;
}

function continuesBlock(block: Fields, entry: Fields): boolean {
  const sameBlock =
    typeof entry.index === "number" && entry.index === block.index && entry.type === block.type;
  // Encrypted `data` comes whole, and several such blocks can share an index.
  return sameBlock && !("data" in entry) && (!entry.id || !block.id || entry.id === block.id);
}
