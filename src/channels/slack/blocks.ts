import type {
  AnyMessageBlock,
  AnyRichTextBlockElement,
  AnyRichTextSectionElement,
  Button,
  PlainTextField,
} from "slack-web-api-client";
import { visible } from "../../util/text.ts";

// Text from outside goes only into rich text's `text` elements, which Slack shows as they are.
// Its mrkdwn has no way to escape `*`, `_` or a backtick.

export type Inline = AnyRichTextSectionElement;
export type Paragraph = AnyRichTextBlockElement;

export interface Message {
  /** What a notification shows. */
  text: string;
  blocks: AnyMessageBlock[];
}

export const literal = (text: string): Inline => ({ type: "text", text: spelled(text) || " " });
export const bold = (text: string): Inline => ({ type: "text", text: spelled(text), style: { bold: true } });
export const link = (text: string, url: string): Inline => ({ type: "link", text, url });
export const mention = (memberId: string): Inline => ({ type: "user", user_id: memberId });

/** In the reader's own time zone. */
export const time = (iso: string): Inline => ({
  type: "date",
  timestamp: Math.floor(Date.parse(iso) / 1000),
  format: "{date_short} {time}",
  fallback: iso,
});

export const line = (...parts: (Inline | string)[]): Paragraph => ({
  type: "rich_text_section",
  elements: parts.map((part) => (typeof part === "string" ? literal(part) : part)),
});
export const quote = (text: string): Paragraph => ({ type: "rich_text_quote", elements: [literal(text)] });
export const code = (text: string): Paragraph => ({
  type: "rich_text_preformatted",
  elements: [literal(text)],
});

export const richText = (elements: Paragraph[]): AnyMessageBlock => ({ type: "rich_text", elements });

export const plain = (text: string): PlainTextField => ({ type: "plain_text", text, emoji: false });

export const button = (label: string, actionId: string, more: Partial<Button> = {}): Button => ({
  type: "button",
  text: plain(label),
  action_id: actionId,
  ...more,
});

const spelled = (text: string): string => visible(text.toWellFormed());

const NOTIFICATION_SIZE = 300;

/** Slack reads `<…>` in a message's `text` as a mention or a link. */
export const notification = (text: string): string =>
  clip(text, NOTIFICATION_SIZE).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/**
 * Slack refuses blocks of more than about 13,000 characters in all, and does not say how it counts.
 * This counts high: as JSON in which whatever might be escaped is.
 */
export const sizeOf = (value: unknown): number =>
  JSON.stringify(value).replace(/[^ -~]|[&<>/]/g, "\\u0000").length;

/** Cuts text into pieces of at most `size`, after a line or a word where it can. */
export function* pieces(text: string, size: number): Generator<string> {
  for (let rest = spelled(text); rest; ) {
    let [end, used] = [0, 0];
    for (const character of rest) {
      used += sizeOf(character) - '""'.length;
      if (used > size) break;
      end += character.length;
    }
    if (end < rest.length) {
      const breaks = ["\n", " "].map((space) => rest.lastIndexOf(space, end - 1) + 1);
      end = breaks.find((at) => at > end / 2) ?? end;
    }
    yield rest.slice(0, end);
    rest = rest.slice(end);
  }
}

/** The start of a text, with a mark if there is more. */
export function clip(text: string, size: number): string {
  const [first = "", more] = pieces(text, size);
  return more ? `${first}…` : first;
}
