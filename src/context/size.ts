import type { MediaRef } from "../run/changes.ts";
import { unsent } from "../run/fold-model.ts";
import type { RunState, Said } from "../run/state.ts";
import type { ConnectedModel } from "../runtime.ts";
import { byteLength, KB } from "../util/text.ts";

/** Tokens that a provider's template adds around the text. */
const FRAMING = { request: 128, message: 16 };
/** Providers scale an image down, and charge a page of a PDF as an image and its text. */
const PICTURE_TOKENS = { most: 6500, likely: 2000 };
/** For a PDF whose pages could not be counted. */
const GUESSED_PAGES = { bytesEach: 2 * KB, most: 100 };
export const BYTES_A_TOKEN = 3;

export interface Size {
  /** No token is shorter than a byte, so this is an upper bound, for the budget. */
  most: number;
  /** A cautious guess, for the window. */
  likely: number;
}

export interface RequestSize extends Size {
  /** The likely tokens of the instructions and tools. */
  preamble: number;
}

/** The model's last count, and what has been added since. */
export function sizeOfRequest(
  state: RunState,
  { id, client }: ConnectedModel,
  preamble: { digest: string; bytes: number },
): RequestSize {
  const { counted: last, messages } = state;
  const counted = last?.model === id ? last : undefined;
  const added = sizeOfMessages(
    [...messages.slice(counted?.messages ?? 0), ...unsent(state)],
    client.pictureTokens,
  );
  const known = counted?.tokens ?? FRAMING.request;
  const bytes = counted?.preamble === preamble.digest ? 0 : preamble.bytes;
  return {
    most: known + bytes + added.most + (counted ? 0 : reasoningBytes(messages, id)),
    likely: known + Math.ceil(bytes / BYTES_A_TOKEN) + added.likely,
    preamble: FRAMING.request + Math.ceil(preamble.bytes / BYTES_A_TOKEN),
  };
}

export function sizeOfMessages(messages: readonly Said[], pictureTokens = PICTURE_TOKENS.most): Size {
  let [bytes, pictures] = [0, 0];
  for (const message of messages) {
    bytes += byteLength(
      message.role === "assistant" ? message.text + JSON.stringify(message.calls) : message.text,
    );
    for (const media of message.attached ?? []) pictures += picturesIn(media);
  }
  const framing = messages.length * FRAMING.message;
  return {
    most: framing + bytes + pictures * pictureTokens,
    likely: framing + Math.ceil(bytes / BYTES_A_TOKEN) + pictures * PICTURE_TOKENS.likely,
  };
}

function picturesIn({ type, bytes, pages }: MediaRef): number {
  if (type !== "application/pdf") return 1;
  return pages ?? Math.min(GUESSED_PAGES.most, Math.ceil(bytes / GUESSED_PAGES.bytesEach));
}

/** What a model gets back of its own reasoning is billed as input. */
function reasoningBytes(messages: readonly Said[], modelId: string): number {
  const own = messages.flatMap((each) =>
    each.role === "assistant" && each.writer === modelId && each.native ? [each.native] : [],
  );
  return own.reduce((sum, { data }) => sum + byteLength(JSON.stringify(data) ?? ""), 0);
}

export const sizeOfText = (text: string): number => FRAMING.request + byteLength(text);
