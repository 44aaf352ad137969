import { concatBytes } from "@noble/hashes/utils.js";
import { decodeBase64, encodeBase64 } from "hono/utils/encode";
import { MINUTE, SECOND } from "../util/duration.ts";
import { hmacSha256, sameSecret } from "../util/hash.ts";
import { Refusal } from "../util/refusal.ts";
import { utf8 } from "../util/text.ts";
import type { Sender } from "./sender.ts";

const TOLERANCE_MS = 5 * MINUTE;

const keyOf = (secret: string): Uint8Array<ArrayBuffer> => decodeBase64(secret.replace(/^whsec_/, ""));

async function signature(id: string, time: string, body: Uint8Array, secret: string): Promise<string> {
  const mac = await hmacSha256(keyOf(secret), concatBytes(utf8(`${id}.${time}.`), body));
  return `v1,${encodeBase64(mac.buffer)}`;
}

/** Standard Webhooks, and Svix, which differs only in the names of its headers. */
export const standard: Sender = {
  secretProblem(secret) {
    try {
      return keyOf(secret).length > 0 ? undefined : "it is empty after whsec_.";
    } catch {
      return "a Standard Webhooks secret is whsec_ and then base64. Copy it from the sender.";
    }
  },

  async verify({ headers, body }, secret, now) {
    const header = (part: string): string | null =>
      headers.get(`webhook-${part}`) ?? headers.get(`svix-${part}`);
    const [id, time, signatures] = [header("id"), header("timestamp"), header("signature")];
    if (!id || !time || !signatures) {
      throw new Refusal("unauthorized", "webhook-id, webhook-timestamp or webhook-signature is missing.");
    }
    if (!/^\d+$/.test(time) || Math.abs(now - Number(time) * SECOND) > TOLERANCE_MS) {
      throw new Refusal("unauthorized", "webhook-timestamp must be in seconds, and within 5 minutes of now.");
    }
    const expected = await signature(id, time, body, secret);
    if (!signatures.split(" ").some((given) => sameSecret(expected, given))) {
      throw new Refusal("unauthorized", "webhook-signature does not match the body. Check the secret.");
    }
    return { id };
  },

  async sign(body, secret, { id }, now) {
    const time = String(Math.floor(now / SECOND));
    return {
      "webhook-id": id,
      "webhook-timestamp": time,
      "webhook-signature": await signature(id, time, body, secret),
    };
  },
};
