import { earlierMessages } from "../channels/slack/history.ts";
import { asKept } from "../records/redaction.ts";
import { asData } from "../run/occurrence.ts";
import { LOOK, type Move, type Turn } from "../run/turn.ts";
import { SECOND } from "../util/duration.ts";
import { describeError } from "../util/text.ts";
import { backoff, withTimeout } from "../util/time.ts";

const TIMEOUT_MS = 8 * SECOND;
const MAX_WAITS = 3;

/** Before its first turn, a run that began in the middle of a Slack thread reads what came before. */
export async function recallSlackThread({ rt, lease, secrets }: Turn): Promise<Move | undefined> {
  const { created, recalled, parksInARow } = lease.state;
  const { slack } = rt;
  const { channel, threadTs, ts } = created.slack ?? {};
  if (recalled !== undefined || created.parent || !slack || !channel || !threadTs || !ts || threadTs === ts)
    return undefined;
  let text: string;
  try {
    const messages = await withTimeout(TIMEOUT_MS, (signal) =>
      earlierMessages(slack, { channel, threadTs, ts }, signal, asKept({ rt, secrets })),
    );
    text = asData("This is what was said earlier in the Slack thread.", "thread", secrets.redact(messages));
  } catch (error) {
    const cause = describeError(error);
    if (parksInARow < MAX_WAITS) {
      const until = rt.now() + backoff(parksInARow + 1, SECOND, 10 * SECOND);
      return { to: "park", wait: { for: "retry", reason: `Slack: ${cause}`, until } };
    }
    text = `The earlier messages of this Slack thread could not be read (${cause}). Say so if you need them.`;
  }
  lease.propose({ type: "thread.recalled", text });
  return LOOK;
}
