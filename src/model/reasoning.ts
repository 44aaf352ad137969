import type { Redact } from "../util/cut.ts";
import { shorten } from "../util/text.ts";
import { asList, asText, type Fields } from "./json.ts";
import type { AssistantMessage } from "./model.ts";

export const MAX_REASONING_CHARS = 16_000;

const paragraphs = (texts: string[]): string => texts.filter((text) => text.trim()).join("\n\n");

/** Of Responses items. Where a server gives the reasoning itself, its summary would only repeat it. */
export function reasoningOfItems(items: Fields[]): string {
  const textOf = (parts: unknown): string => paragraphs(asList(parts).map((part) => asText(part.text)));
  const thoughts = items.filter((item) => item.type === "reasoning");
  return paragraphs(thoughts.map((item) => textOf(item.content) || textOf(item.summary)));
}

/** Of a Chat Completions message. Some servers send the same text in more than one of these fields. */
export function reasoningOfFields({ reasoning_content, reasoning, reasoning_details }: Fields): string {
  return (
    asText(reasoning_content) ||
    asText(reasoning) ||
    paragraphs(asList(reasoning_details).map((block) => asText(block.text) || asText(block.summary)))
  );
}

/** The message for the journal. Redaction comes first, since a secret that is cut in two is not found. */
export function withSafeReasoning(
  { reasoning, ...message }: AssistantMessage,
  redact: Redact,
  asKept: Redact,
): AssistantMessage {
  if (!reasoning?.trim()) return message;
  return { ...message, reasoning: shorten(redact(reasoning), MAX_REASONING_CHARS, asKept) };
}

export const withoutReasoning = ({ reasoning: _, ...message }: AssistantMessage): AssistantMessage => message;
