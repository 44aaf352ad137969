import { bytesToHex } from "@noble/hashes/utils.js";
import { digestBytes, hmacSha256, sameSecret } from "../util/hash.ts";
import { Refusal } from "../util/refusal.ts";
import { utf8 } from "../util/text.ts";
import type { Sender } from "./sender.ts";

const signature = async (body: Uint8Array<ArrayBuffer>, secret: string): Promise<string> =>
  `sha256=${bytesToHex(await hmacSha256(utf8(secret), body))}`;

export const github: Sender = {
  async verify({ headers, body }, secret) {
    const given = headers.get("x-hub-signature-256");
    if (!given)
      throw new Refusal(
        "unauthorized",
        "X-Hub-Signature-256 is missing. Set the webhook's secret at GitHub.",
      );
    if (!sameSecret(await signature(body, secret), given)) {
      throw new Refusal("unauthorized", "X-Hub-Signature-256 does not match the body. Check the secret.");
    }
    const id = headers.get("x-github-delivery");
    const topic = headers.get("x-github-event");
    if (!id || !topic)
      throw new Refusal("invalid_request", "X-GitHub-Delivery or X-GitHub-Event is missing.");
    return { id, topic, fingerprint: `${topic} ${await digestBytes(body)}`, ping: topic === "ping" };
  },

  sign: async (body, secret, { id, topic = "test" }) => ({
    "x-hub-signature-256": await signature(body, secret),
    "x-github-delivery": id,
    "x-github-event": topic,
  }),

  // A form is what GitHub sends unless it is set to JSON.
  unwrap(body, headers) {
    if (!headers.get("content-type")?.toLowerCase().startsWith("application/x-www-form-urlencoded"))
      return body;
    const payload = new URLSearchParams(body).get("payload");
    if (payload === null)
      throw new Refusal("invalid_request", 'The body is sent as a form, but has no "payload".');
    return payload;
  },
};
