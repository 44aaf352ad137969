import { hmac } from "@noble/hashes/hmac.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import type { Services } from "../runtime.ts";
import { sameSecret } from "../util/hash.ts";
import { utf8 } from "../util/text.ts";

/** A link lets one person decide one approval. It dies with that approval, so it needs no expiry. */
export interface Grant {
  approvalId: string;
  person: string;
}

/** Finds the secret part of a link in any text, however the rest of it was encoded. */
export const LINK_SIGNATURE = /[0-9a-f]{40,}/g;

function token(secret: string, { approvalId, person }: Grant): string {
  const signature = hmac(sha256, utf8(secret), utf8(`approval link\n${approvalId}\n${person}`));
  return `${approvalId}.${person}.${bytesToHex(signature.subarray(0, 20))}`;
}

export function linkFor({ publicUrl, secret }: Pick<Services, "publicUrl" | "secret">, grant: Grant): string {
  return `${publicUrl}/approve/${encodeURIComponent(token(secret, grant))}`;
}

export function readToken(secret: string, given: string): Grant | undefined {
  // A person who is known by their address has dots in their name.
  const [, approvalId = "", person = ""] = /^(\w+)\.(.+)\.\w+$/.exec(given) ?? [];
  const grant = { approvalId, person };
  return sameSecret(token(secret, grant), given) ? grant : undefined;
}
