import { z } from "zod";
import type { ApprovalView } from "../../approvals/view.ts";
import { commitIf } from "../../run/arrivals.ts";
import type { Effects } from "../../run/lease.ts";
import type { Runtime } from "../../runtime.ts";
import { keys } from "../../storage/keys.ts";
import { DAY } from "../../util/duration.ts";
import { occasion } from "../channel.ts";
import { cardRefresh } from "../routes.ts";

const postedCard = z.object({
  /** An id: Slack takes no name in an update. */
  channel: z.string(),
  ts: z.string(),
  occasion,
  /** The notice that posted it. */
  notice: z.string().optional(),
  /** A digest of what it shows, if that is known. */
  shows: z.string().optional(),
});
export type PostedCard = z.infer<typeof postedCard>;

/** As long as a rewrite is tried for. */
const KEPT_AFTER_EXPIRY_MS = 30 * DAY;

export const sameCard = (a: PostedCard, b: PostedCard): boolean => a.channel === b.channel && a.ts === b.ts;

async function read(rt: Runtime, approvalId: string): Promise<{ value?: string; cards: PostedCard[] }> {
  const [value] = (await rt.store.read({ values: [keys.slackCards(approvalId)] })).values;
  return value ? { value, cards: z.array(postedCard).parse(JSON.parse(value)) } : { cards: [] };
}

export const postedCards = async (rt: Runtime, approvalId: string): Promise<PostedCard[]> =>
  (await read(rt, approvalId)).cards;

/** Changes what is remembered of an approval's cards. A conflict means that another change got through. */
export async function changeCards(
  rt: Runtime,
  { id, expiresAt }: ApprovalView,
  change: (cards: PostedCard[]) => PostedCard[],
  ...effects: Effects[]
): Promise<void> {
  const key = keys.slackCards(id);
  const ttlMs = Math.max(0, Date.parse(expiresAt) - rt.now()) + KEPT_AFTER_EXPIRY_MS;
  for (let stored = false; !stored; ) {
    const { value, cards } = await read(rt, id);
    stored = await commitIf(
      rt,
      value ? { is: "equal", key, value } : { is: "absent", key },
      { changes: [{ op: "set", key, value: JSON.stringify(change(cards)), ttlMs }], signals: [] },
      ...effects,
    );
  }
}

/** Also queues a rewrite: one that ran before this commit did not know of the card. */
export function rememberCard(rt: Runtime, approval: ApprovalView, card: PostedCard): Promise<void> {
  const put = (cards: PostedCard[]): PostedCard[] => [
    ...cards.filter((each) => !sameCard(each, card)),
    { notice: cards.find((each) => sameCard(each, card))?.notice, ...card },
  ];
  return changeCards(rt, approval, put, cardRefresh(rt, approval.id));
}
