import { bodyJson, bodyText } from "../util/body.ts";
import { DAY } from "../util/duration.ts";
import { digestOf } from "../util/hash.ts";
import { type Description, field, filledIn, type Sender, textField } from "./sender.ts";
import { checkSignature, hexMac } from "./signature.ts";

/**
 * Linear advises a minute, but its retries, the last after about seven hours, are reported to keep the
 * first try's time. A replay within this window is a duplicate anyway.
 */
const TOLERANCE_MS = DAY;

export const linear = {
  okStatus: 200,

  async verify({ headers, body }, secret, now) {
    const signed = checkSignature(
      "Linear-Signature",
      headers.get("linear-signature"),
      await hexMac(secret, body),
    );
    if (signed !== true) return signed;
    const time = field(bodyJson(bodyText(body)), "webhookTimestamp");
    return (
      (typeof time === "number" && Math.abs(now - time) <= TOLERANCE_MS) ||
      "webhookTimestamp must be in milliseconds, and within a day of now."
    );
  },

  describe(payload, headers): Description {
    // From the body, which is signed, and not from the Linear-Event header.
    const [topic, action] = [textField(payload, "type"), textField(payload, "action")];
    const email = textField(payload, "actor", "email");
    return {
      id: headers.get("linear-delivery") ?? undefined,
      fingerprint: digestOf({ ...Object(payload), webhookTimestamp: undefined }),
      topic,
      action,
      from: email ? { email } : undefined,
      accounts: [email, textField(payload, "actor", "id")],
      // An issue that an integration files is not a comment, and is often what an agent is there for.
      writer: (topic === "Comment" || action === "update") && isByBot(payload) ? "bot" : undefined,
    };
  },

  compose: (payload, { topic }, now) =>
    JSON.stringify(filledIn(payload, { type: topic, webhookTimestamp: now }, {})),

  sign: async (body, secret, { id }) => ({
    "linear-signature": await hexMac(secret, body),
    "linear-delivery": id,
  }),
} satisfies Sender;

function isByBot(payload: unknown): boolean {
  return (
    /^(oauthclient|integration)$/i.test(textField(payload, "actor", "type") ?? "") ||
    // An app user looks like any member, but for its address.
    /@oauthapp\.linear\.app$/i.test(textField(payload, "actor", "email") ?? "") ||
    (field(payload, "type") === "Comment" && Boolean(field(payload, "data", "botActor")))
  );
}
