import { hmac } from "@noble/hashes/hmac.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { stringify } from "safe-stable-stringify";
import { utf8 } from "./text.ts";

/** SHA-256, in hex, of a value's JSON with its keys sorted. */
export function digestOf(value: unknown): string {
  return bytesToHex(sha256(utf8(stringify(value) ?? "")));
}

/** A digest that is short enough for a key or a name, and still too long to collide by chance. */
export function shortDigest(value: unknown): string {
  return digestOf(value).slice(0, 32);
}

/** FNV-1a. It only tells whether a text is the same as before, at a tenth of the cost of a digest. */
export function checksum(text: string): number {
  let sum = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) sum = Math.imul(sum ^ text.charCodeAt(index), 0x01000193);
  return sum;
}

/** SHA-256 in hex. Web Crypto costs more to call than `digestOf`, and far less for megabytes. */
export async function digestBytes(bytes: Uint8Array<ArrayBuffer>): Promise<string> {
  return bytesToHex(new Uint8Array(await crypto.subtle.digest("SHA-256", bytes)));
}

/** Below this, the call to Web Crypto costs more than the hashing. */
const WEB_CRYPTO_FROM_BYTES = 8192;

export async function hmacSha256(
  key: Uint8Array<ArrayBuffer>,
  message: Uint8Array<ArrayBuffer>,
): Promise<Uint8Array<ArrayBuffer>> {
  if (message.length < WEB_CRYPTO_FROM_BYTES) return Uint8Array.from(hmac(sha256, key, message));
  const imported = await crypto.subtle.importKey("raw", key, { name: "HMAC", hash: "SHA-256" }, false, [
    "sign",
  ]);
  return new Uint8Array(await crypto.subtle.sign("HMAC", imported, message));
}

/** Compares a secret with a guess. Digests are compared, so the time taken says nothing of the secret. */
export function sameSecret(secret: string, guess: string): boolean {
  return digestOf(secret) === digestOf(guess);
}
