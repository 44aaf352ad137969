import { filledIn, type Sender, textField } from "./sender.ts";
import { checkSignature, hexMac, inSeconds, timeProblem } from "./signature.ts";

/** Unlike in Standard Webhooks, the key is the whole `whsec_…` text, not decoded. */
export const stripe = {
  secretProblem: (secret) =>
    /^[spr]k_/.test(secret) ? "that is an API key. Give the endpoint's signing secret, whsec_…." : undefined,

  async verify({ headers, body }, secret, now) {
    const parts = (headers.get("stripe-signature") ?? "").split(",").map((part) => part.trim());
    const values = (prefix: string): string[] =>
      parts.filter((part) => part.startsWith(prefix)).map((part) => part.slice(prefix.length));
    const [time] = values("t=");
    return (
      timeProblem("The time in Stripe-Signature", time, now) ??
      checkSignature("Stripe-Signature", values("v1="), await hexMac(secret, body, `${time}.`))
    );
  },

  describe: (payload) => ({
    id: textField(payload, "id"),
    idIsSigned: true,
    topic: textField(payload, "type"),
  }),

  compose: (payload, { id, topic }) =>
    JSON.stringify(filledIn(payload, { id, type: topic }, { id: `evt_${crypto.randomUUID()}` })),

  sign: async (body, secret, _delivery, now) => ({
    "stripe-signature": `t=${inSeconds(now)},v1=${await hexMac(secret, body, `${inSeconds(now)}.`)}`,
  }),
} satisfies Sender;
