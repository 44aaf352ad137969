// This entry point uses web APIs only, so it serves Node as well.
import { Redis } from "@upstash/redis/cloudflare";
import { SetupError } from "../definitions/setup-error.ts";
import { REPLY_TIMEOUT_MS, redisStore } from "./redis-store.ts";
import type { Store } from "./store.ts";

export interface UpstashOptions {
  url: string;
  token: string;
  prefix: string;
  /** For each try. */
  timeoutMs?: number;
}

/** The store on Upstash's REST API. */
export function upstashStore({ url, token, prefix, timeoutMs = REPLY_TIMEOUT_MS }: UpstashOptions): Store {
  // The SDK's own error would quote the URL, and a redis:// one holds the password.
  if (!/^https?:\/\/[^\s@]+$/.test(url) || !URL.canParse(url)) {
    throw new SetupError(
      "UPSTASH_REDIS_REST_URL must be the database's REST URL, which starts with https://.",
    );
  }
  if (!/^\S+$/.test(token)) {
    throw new SetupError("UPSTASH_REDIS_REST_TOKEN must be the database's REST token, without spaces.");
  }
  const redis = new Redis({
    url,
    token,
    // Parsing turns "123" into a number; base64 decoding garbles "OK" in a list and drops a leading BOM.
    automaticDeserialization: false,
    responseEncoding: false,
    // On Workers, one request can't wait for a batch that another one sends.
    enableAutoPipelining: false,
    enableTelemetry: false,
    retry: { retries: 0 },
    // A function: when a plain signal aborts, the SDK makes up a successful reply.
    signal: () => AbortSignal.timeout(timeoutMs),
  });
  return redisStore({ send: (command) => redis.exec(command as [string]), close: async () => {} }, prefix);
}
