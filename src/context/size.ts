import type { MediaRef } from "../run/changes.ts";
import type { RunState, Said } from "../run/state.ts";
import { byteLength, KB } from "../util/text.ts";

/** Tokens that a provider's template adds around the text. */
const FRAMING = { request: 128, message: 16 };
/** Providers scale an image down, and charge a page of a PDF as an image and its text. */
const MEDIA_TOKENS = { image: 6000, page: 5000, bytesAPage: 15 * KB };
const BYTES_A_TOKEN = 3;

export interface Size {
  /** No token is shorter than a byte, so this is an upper bound, for the budget. */
  most: number;
  /** A cautious guess, for the window. */
  likely: number;
}

/** What comes before the messages. Its digest holds the model too, since each counts in its own way. */
export interface Preamble {
  model: string;
  digest: string;
  bytes: number;
}

/** The provider's last count, and what has been added since. */
export function sizeOfRequest({ counted: last, messages, inbox }: RunState, preamble: Preamble): Size {
  const counted = last?.model === preamble.model ? last : undefined;
  const added = sizeOfMessages([...messages.slice(counted?.messages ?? 0), ...inbox]);
  const known = counted?.tokens ?? FRAMING.request;
  const bytes = counted?.preamble === preamble.digest ? 0 : preamble.bytes;
  return {
    most: known + bytes + added.most,
    likely: known + Math.ceil(bytes / BYTES_A_TOKEN) + added.likely,
  };
}

export function sizeOfMessages(messages: readonly Said[]): Size {
  let [bytes, tokens] = [0, 0];
  for (const message of messages) {
    bytes += byteLength(
      message.role === "assistant" ? message.text + JSON.stringify(message.calls) : message.text,
    );
    tokens += FRAMING.message + (message.attached?.reduce((sum, each) => sum + tokensOf(each), 0) ?? 0);
  }
  return { most: tokens + bytes, likely: tokens + Math.ceil(bytes / BYTES_A_TOKEN) };
}

const tokensOf = ({ type, bytes }: MediaRef): number =>
  type === "application/pdf"
    ? Math.min(100, Math.ceil(bytes / MEDIA_TOKENS.bytesAPage)) * MEDIA_TOKENS.page
    : MEDIA_TOKENS.image;

export const sizeOfText = (text: string): number => FRAMING.request + byteLength(text);
