import { type Bytes, filledIn, type Sender } from "./sender.ts";
import { checkSignature, hexMac, inSeconds, timeProblem } from "./signature.ts";
import { describeSlack } from "./slack-payloads.ts";

const signature = async (time: string, body: Bytes, secret: string): Promise<string> =>
  `v0=${await hexMac(secret, body, `v0:${time}:`)}`;

export const slack = {
  okStatus: 200,

  secretProblem: (secret) =>
    /^(xox.|xapp)-/.test(secret) ? "that is a token. Give the Slack app's signing secret." : undefined,

  async verify({ headers, body }, secret, now) {
    const time = headers.get("x-slack-request-timestamp") ?? "";
    return (
      timeProblem("X-Slack-Request-Timestamp", time, now) ??
      checkSignature(
        "X-Slack-Signature",
        headers.get("x-slack-signature"),
        await signature(time, body, secret),
      )
    );
  },

  // Events are JSON, and slash commands are forms.
  unwrap: (body) =>
    /^\w+=/.test(body) ? JSON.stringify(Object.fromEntries(new URLSearchParams(body))) : body,

  describe: describeSlack,

  compose(payload, { id, topic }) {
    if (payload.command || topic?.startsWith("/")) {
      const form = filledIn(payload, { trigger_id: id, command: topic }, { trigger_id: crypto.randomUUID() });
      return String(new URLSearchParams(Object.entries(form).map(([name, value]) => [name, String(value)])));
    }
    const event = topic && { ...Object(payload.event), type: topic };
    const defaults = { type: "event_callback", event_id: crypto.randomUUID() };
    return JSON.stringify(filledIn(payload, { event_id: id, event }, defaults));
  },

  sign: async (body, secret, _delivery, now) => ({
    "x-slack-request-timestamp": inSeconds(now),
    "x-slack-signature": await signature(inSeconds(now), body, secret),
  }),
} satisfies Sender;
