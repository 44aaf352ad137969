import { z } from "zod";
import { decide } from "../../approvals/decide.ts";
import { linkFor } from "../../approvals/links.ts";
import { loadApproval } from "../../approvals/view.ts";
import { describeEnding } from "../../approvals/wording.ts";
import { parseApprovalId } from "../../run/ids.ts";
import type { Runtime } from "../../runtime.ts";
import { SECOND } from "../../util/duration.ts";
import { Refusal } from "../../util/refusal.ts";
import { describeError } from "../../util/text.ts";
import { withTimeout } from "../../util/time.ts";
import type { SlackSettings } from "../channel.ts";
import { callSlack } from "./api.ts";
import { button, clip, line, type Message, notification, richText } from "./blocks.ts";
import { decisionOf, REVIEW, rowId } from "./buttons.ts";
import { approverIn } from "./members.ts";
import { postedCards, rememberCard, sameCard } from "./posted.ts";

/** A press of a card's button. Slack sends other interactions to the same address. */
export const click = z
  .object({
    type: z.literal("block_actions"),
    user: z.object({ id: z.string() }),
    container: z.object({ channel_id: z.string(), message_ts: z.string() }),
    message: z.object({ thread_ts: z.string().optional() }).optional(),
    actions: z.tuple([z.object({ block_id: rowId, action_id: z.string() })]),
  })
  .transform(({ user, container: { channel_id, message_ts }, message, actions: [action] }) => ({
    memberId: user.id,
    channel: channel_id,
    ts: message_ts,
    // A message with replies names itself as its thread, but is not in one.
    threadTs: message?.thread_ts === message_ts ? undefined : message?.thread_ts,
    actionId: action.action_id,
    ...action.block_id,
  }));
type Click = z.infer<typeof click>;

const SLACK_TIMEOUT_MS = 8 * SECOND;
const REPLY_SIZE = 2000;

/** Does what a verified click asks, and tells the clicker alone what the card will not. It never rejects. */
export async function handleClick(rt: Runtime, slack: SlackSettings, clicked: Click): Promise<void> {
  const warn = (message: string, error: unknown): void =>
    rt.log("warn", message, {
      runId: parseApprovalId(clicked.approvalId)?.runId,
      approvalId: clicked.approvalId,
      cause: describeError(error),
    });
  const reply = await act(rt, slack, clicked).catch((error) => {
    if (error instanceof Refusal) return say(error.message);
    warn("A click in Slack failed.", error);
    return say("That may not have been recorded. If the card does not change, try again.");
  });
  if (!reply) return;
  const { channel, memberId: user, threadTs } = clicked;
  await withTimeout(SLACK_TIMEOUT_MS, (signal) =>
    callSlack(slack, "chat.postEphemeral", { channel, user, thread_ts: threadTs, ...reply }, signal),
  ).catch((error) => warn("Someone who clicked in Slack could not be answered.", error));
}

async function act(rt: Runtime, slack: SlackSettings, clicked: Click): Promise<Message | undefined> {
  const { approvalId, digest, actionId, memberId, channel, ts, occasion } = clicked;
  const [{ approval, review }, cards] = await Promise.all([
    loadApproval(rt, approvalId),
    postedCards(rt, approvalId),
  ]);
  // A crash can post a card and not remember it. And a closed one should have had no button to click.
  const card = { channel, ts, occasion };
  if (review.closed || !cards.some((each) => sameCard(each, card)))
    await rememberCard(rt, review.approval, card);
  if (review.closed) return say(`This is closed: it ${describeEnding(review.approval, review.closed)}.`);

  const person = await withTimeout(SLACK_TIMEOUT_MS, (signal) =>
    approverIn({ app: rt.app, slack }, approval, memberId, signal),
  );
  if (!person) return say(`Only ${approval.approvers.join(", ")} can decide this.`);
  if (actionId === REVIEW) return offerLink(linkFor(rt, { approvalId, person }));

  const { status } = await decide(rt, approvalId, person, {
    digest,
    ...decisionOf(actionId, review.approval),
  });
  return status === "needs_others"
    ? say("Your approval is recorded. It needs someone else's too.")
    : undefined;
}

const say = (text: string): Message => ({
  text: notification(text),
  blocks: [richText([line(clip(text, REPLY_SIZE))])],
});

/** In a button, since Slack fetches the links that are in a message's text. */
function offerLink(url: string): Message {
  const { text, blocks } = say("This link decides in your name. Don't pass it on.");
  const open = button("Open the review page", "open", { url, style: "primary" });
  return { text, blocks: [...blocks, { type: "actions", elements: [open] }] };
}
