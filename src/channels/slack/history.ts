import type { ConversationsRepliesResponse } from "slack-web-api-client";
import type { Redact } from "../../util/cut.ts";
import { SECOND } from "../../util/duration.ts";
import { shorten } from "../../util/text.ts";
import { withTimeout } from "../../util/time.ts";
import type { SlackSettings } from "../channel.ts";
import { callSlack } from "./api.ts";

type SlackMessage = NonNullable<ConversationsRepliesResponse["messages"]>[number];

interface Said {
  memberId?: string;
  bot?: string;
  text: string;
}

const PAGE = 500;
const MAX_MESSAGE_CHARS = 4000;
const MAX_THREAD_CHARS = 24_000;
/** About what a line takes besides its text. */
const AUTHOR_CHARS = 60;
const MAX_NAMES = 20;
const NAMES_TIMEOUT_MS = 2 * SECOND;

/** A thread's root and its latest messages before `ts`. Each is a line of JSON, so that none can forge an author. */
export async function earlierMessages(
  slack: SlackSettings,
  { channel, threadTs, ts }: { channel: string; threadTs: string; ts: string },
  signal: AbortSignal,
  redact?: Redact,
): Promise<string> {
  const kept: Said[] = [];
  let [chars, leftOut, newest] = [0, 0, 0];
  const charsOf = (said: Said[]): number =>
    said.reduce((sum, { text }) => sum + text.length + AUTHOR_CHARS, 0);
  let cursor: string | undefined;
  do {
    const args = { channel, ts: threadTs, latest: ts, limit: PAGE, cursor };
    const page = await callSlack(slack, "conversations.replies", args, signal);
    for (const message of page.messages ?? []) {
      // Each page can begin with the root again.
      if (Number(message.ts) <= newest || Number(message.ts) >= Number(ts)) continue;
      newest = Number(message.ts);
      kept.push(read(message, redact));
      chars += charsOf(kept.slice(-1));
      for (; chars > MAX_THREAD_CHARS; leftOut++) chars -= charsOf(kept.splice(1, 1));
    }
    cursor = page.response_metadata?.next_cursor;
  } while (cursor);

  const names = await namesOf(slack, kept, signal);
  const lines = kept.map(({ memberId, bot, text }) =>
    JSON.stringify({ from: bot ?? names.get(memberId), id: memberId, isBot: bot ? true : undefined, text }),
  );
  if (leftOut > 0) lines.splice(1, 0, JSON.stringify({ messagesLeftOut: leftOut }));
  return lines.join("\n");
}

function read(message: SlackMessage, redact?: Redact): Said {
  const { user, bot_id, bot_profile, text = "", blocks, attachments, files = [] } = message;
  // A person's blocks repeat their text. An app's `text` is often only a headline, and the alert is elsewhere.
  const body = bot_id ? wordsIn(blocks) : [];
  const parts = [
    ...(body.length > 0 ? body : [text]),
    ...wordsIn(attachments),
    ...files.map(({ name }) => `[a file: ${name}]`),
  ];
  return {
    memberId: user,
    bot: bot_id && (bot_profile?.name ?? bot_id),
    text: shorten(parts.filter(Boolean).join("\n"), MAX_MESSAGE_CHARS, redact),
  };
}

const HOLDS_WORDS = ["pretext", "title", "text", "value"];

function wordsIn(value: unknown): string[] {
  if (typeof value !== "object" || value === null || Object(value).type === "actions") return [];
  return Object.entries(value).flatMap(([name, each]) =>
    typeof each === "string" && HOLDS_WORDS.includes(name) ? [each] : wordsIn(each),
  );
}

/** Whoever can't be looked up in time is still told apart by their id. */
async function namesOf(
  slack: SlackSettings,
  said: Said[],
  outer: AbortSignal,
): Promise<Map<string | undefined, string | undefined>> {
  const ids = new Set(said.flatMap(({ memberId, bot }) => (memberId && !bot ? [memberId] : [])));
  const lookUp = async (id: string): Promise<[string, string | undefined]> => {
    const ask = (signal: AbortSignal) => callSlack(slack, "users.info", { user: id }, signal);
    const found = await withTimeout(NAMES_TIMEOUT_MS, ask, outer).catch(() => undefined);
    return [id, found?.user?.real_name ?? found?.user?.name];
  };
  return new Map(await Promise.all([...ids].slice(0, MAX_NAMES).map(lookUp)));
}
