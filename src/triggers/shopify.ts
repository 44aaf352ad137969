import type { Sender } from "./sender.ts";
import { base64Mac, checkSignature } from "./signature.ts";

/** Shopify's newer Events drop the "X-". */
const header = (headers: Headers, name: string): string | null =>
  headers.get(`x-shopify-${name}`) ?? headers.get(`shopify-${name}`);

export const shopify = {
  okStatus: 200,

  verify: async ({ headers, body }, secret) =>
    checkSignature("X-Shopify-Hmac-Sha256", header(headers, "hmac-sha256"), await base64Mac(secret, body)),

  describe: (_payload, headers) => ({
    id: header(headers, "webhook-id") ?? undefined,
    topic: header(headers, "topic") ?? undefined,
  }),

  sign: async (body, secret, { id, topic = "test" }) => ({
    "x-shopify-hmac-sha256": await base64Mac(secret, body),
    "x-shopify-webhook-id": id,
    "x-shopify-topic": topic,
  }),
} satisfies Sender;
