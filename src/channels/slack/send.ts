import { z } from "zod";
import { loadApproval } from "../../approvals/view.ts";
import type { Runtime } from "../../runtime.ts";
import { keys } from "../../storage/keys.ts";
import type { Change } from "../../storage/store.ts";
import { newCommit } from "../../storage/store.ts";
import { DAY } from "../../util/duration.ts";
import { shortDigest } from "../../util/hash.ts";
import { Refusal } from "../../util/refusal.ts";
import type { Occasion, Outgoing, SlackSettings } from "../channel.ts";
import { callSlack, isSlackError } from "./api.ts";
import type { Message } from "./blocks.ts";
import { type CardSubject, renderCard } from "./card.ts";
import { changeCards, type PostedCard, postedCards, rememberCard, sameCard } from "./posted.ts";
import { alertMessages, reportMessages } from "./report.ts";

interface Destination {
  channel: string;
  threadTs?: string;
}

/** After these, no further try could rewrite a message. */
const GONE = [
  "message_not_found",
  "channel_not_found",
  "is_inactive",
  "cant_update_message",
  "edit_window_closed",
];

export async function sendSlack(
  rt: Runtime,
  outgoing: Outgoing,
  to: Destination,
  signal: AbortSignal,
): Promise<void> {
  if (outgoing.kind !== "approval") {
    const messages = outgoing.kind === "report" ? reportMessages(outgoing.run) : alertMessages(outgoing.text);
    return postInParts(rt, outgoing.id, messages, to, signal);
  }
  const { id: notice, occasion, review } = outgoing;
  const approvalId = review.approval.id;
  if ((await postedCards(rt, approvalId)).some((card) => card.notice === notice)) return;
  const subject = { app: rt.app, publicUrl: rt.publicUrl, ...(await loadApproval(rt, approvalId)) };
  // Now, since the run can move on while the card is posted.
  const shows = look(subject, occasion);
  const { channel, ts } = await showCard(subject, occasion, (card) => post(rt, card, to, signal));
  await rememberCard(rt, review.approval, { channel, ts, occasion, notice, shows });
}

/** Rewrites each card that no longer shows how its approval stands. */
export async function refreshCards(rt: Runtime, approvalId: string, signal: AbortSignal): Promise<void> {
  const cards = await postedCards(rt, approvalId);
  if (cards.length === 0) return;
  const loaded = await loadApproval(rt, approvalId).catch((error) => {
    // The run's trace has been deleted.
    if (!(error instanceof Refusal && error.code === "not_found")) throw error;
  });
  if (!loaded) return;
  const failures: unknown[] = [];
  // One card that can't be reached must not keep the others open.
  for (const card of cards) {
    await refreshCard(rt, { app: rt.app, publicUrl: rt.publicUrl, ...loaded }, card, signal).catch((error) =>
      failures.push(error),
    );
  }
  if (failures.length > 0) throw failures.at(-1);
}

async function refreshCard(
  rt: Runtime,
  subject: CardSubject,
  card: PostedCard,
  signal: AbortSignal,
): Promise<void> {
  const { channel, ts, occasion } = card;
  const shows = look(subject, occasion);
  if (card.shows === shows) return;
  let replacement = [{ ...card, shows }];
  try {
    await showCard(subject, occasion, (message) =>
      callSlack(settingsOf(rt), "chat.update", { channel, ts, ...message, parse: "none" }, signal),
    );
  } catch (error) {
    if (!isSlackError(error, ...GONE)) throw error;
    replacement = [];
  }
  await changeCards(rt, subject.review.approval, (cards) =>
    cards.flatMap((each) => (sameCard(each, card) ? replacement : [each])),
  );
}

const look = (subject: CardSubject, occasion: Occasion): string => shortDigest(renderCard(subject, occasion));

/** Slack's limit on a message's size is not documented. If it is ever lower, the brief card still gets through. */
async function showCard<T>(
  subject: CardSubject,
  occasion: Occasion,
  send: (card: Message) => Promise<T>,
): Promise<T> {
  try {
    return await send(renderCard(subject, occasion));
  } catch (error) {
    if (!isSlackError(error, "msg_blocks_too_long", "msg_too_long")) throw error;
    return send(renderCard(subject, occasion, true));
  }
}

const progress = z.object({ sent: z.number(), channel: z.string(), threadTs: z.string().optional() });
const PROGRESS_KEPT_MS = 30 * DAY;

/** Later parts go into the first one's thread, and another try goes on where this one stopped. */
async function postInParts(
  rt: Runtime,
  notice: string,
  messages: Message[],
  to: Destination,
  signal: AbortSignal,
): Promise<void> {
  const key = keys.slackParts(notice);
  const [stored] = messages.length > 1 ? (await rt.store.read({ values: [key] })).values : [];
  let at = stored ? progress.parse(JSON.parse(stored)) : { sent: 0, ...to };
  for (const message of messages.slice(at.sent)) {
    const { channel, ts } = await post(rt, message, at, signal);
    if (messages.length === 1) return;
    at = { sent: at.sent + 1, channel, threadTs: at.threadTs ?? ts };
    const change: Change =
      at.sent < messages.length
        ? { op: "set", key, value: JSON.stringify(at), ttlMs: PROGRESS_KEPT_MS }
        : { op: "delete", key };
    await rt.store.commit(newCommit([change]));
  }
}

function post(
  rt: Runtime,
  message: Message,
  { channel, threadTs }: Destination,
  signal: AbortSignal,
): Promise<{ channel: string; ts: string }> {
  const asItIs = { mrkdwn: false, parse: "none", unfurl_links: false, unfurl_media: false } as const;
  return callSlack(
    settingsOf(rt),
    "chat.postMessage",
    { channel, thread_ts: threadTs, ...message, ...asItIs },
    signal,
  );
}

function settingsOf({ slack }: Runtime): SlackSettings {
  if (!slack) throw new Error("SLACK_BOT_TOKEN is no longer set.");
  return slack;
}
