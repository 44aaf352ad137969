import { sameSecret } from "../util/hash.ts";
import type { Sender } from "./sender.ts";

const MIN_CHARS = 16;

/** For a service that can't sign: it sends the secret itself, in `header`. */
export const token = (header = "Authorization") =>
  ({
    secretProblem: (secret) =>
      secret.length < MIN_CHARS
        ? `a token needs ${MIN_CHARS} characters or more. Make one with: openssl rand -hex 32`
        : undefined,

    verify({ headers }, secret) {
      const given = headers.get(header)?.replace(/^Bearer +/i, "");
      if (!given) return `${header} is missing. Send the webhook's token in it.`;
      return sameSecret(secret, given) || `${header} does not hold the webhook's token.`;
    },

    describe(_payload, headers) {
      const id = headers.get("idempotency-key") || undefined;
      // Whoever could replay this under a new id has the token, and could send anything.
      return { id, idIsSigned: true };
    },

    sign: (_body, secret, { id }) => ({
      [header]: header.toLowerCase() === "authorization" ? `Bearer ${secret}` : secret,
      "idempotency-key": id,
    }),
  }) satisfies Sender;
