import { Refusal } from "../util/refusal.ts";
import { type Bytes, type Description, field, type Sender, textField } from "./sender.ts";
import { checkSignature, hexMac } from "./signature.ts";

/** A payload with one of these is part of a conversation. A bot's push, pull request or check is not. */
const CONVERSATION = ["comment", "review", "issue", "discussion"];

/**
 * The topic is not signed, and a comment's payload holds all that its issue's does. These keys give away
 * a comment or review that is replayed as an event of its parent, which no schema would notice.
 */
const NEVER_IN = new Map([
  ["issues", ["comment"]],
  ["discussion", ["comment"]],
  ["pull_request", ["comment", "review", "thread"]],
]);

const signature = async (body: Bytes, secret: string): Promise<string> =>
  `sha256=${await hexMac(secret, body)}`;

export const github = {
  verify: async ({ headers, body }, secret) =>
    checkSignature("X-Hub-Signature-256", headers.get("x-hub-signature-256"), await signature(body, secret)),

  // A form is what GitHub sends unless it is set to JSON. The body says which: Content-Type is not signed.
  unwrap: (body) => (body.startsWith("payload=") && new URLSearchParams(body).get("payload")) || body,

  describe(payload, headers): Description {
    const id = headers.get("x-github-delivery");
    const topic = headers.get("x-github-event");
    if (!id || !topic)
      throw new Refusal("invalid_request", "X-GitHub-Delivery or X-GitHub-Event is missing.");
    const login = textField(payload, "sender", "login");
    return {
      id,
      topic,
      action: textField(payload, "action"),
      ignore: reasonToIgnore(payload, topic),
      from: login ? { github: login } : undefined,
      accounts: [login],
      writer: isByBot(payload) ? "bot" : undefined,
    };
  },

  sign: async (body, secret, { id, topic = "test" }) => ({
    "x-hub-signature-256": await signature(body, secret),
    "x-github-delivery": id,
    "x-github-event": topic,
  }),
} satisfies Sender;

function reasonToIgnore(payload: unknown, topic: string): string | undefined {
  if (topic === "ping" || (field(payload, "zen") && field(payload, "hook_id"))) return "It is a ping.";
  const stray = NEVER_IN.get(topic)?.find((key) => field(payload, key));
  return stray && `The payload has a ${stray}, which that of this topic never has.`;
}

function isByBot(payload: unknown): boolean {
  // An app that acts for a person writes under that person's name, and is named only here.
  if (field(payload, "comment", "performed_via_github_app")) return true;
  const isBot =
    field(payload, "sender", "type") === "Bot" || textField(payload, "sender", "login")?.endsWith("[bot]");
  return Boolean(isBot) && CONVERSATION.some((key) => field(payload, key));
}
