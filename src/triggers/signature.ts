import { bytesToHex, concatBytes } from "@noble/hashes/utils.js";
import { encodeBase64 } from "hono/utils/encode";
import { MINUTE, SECOND } from "../util/duration.ts";
import { hmacSha256, sameSecret } from "../util/hash.ts";
import { utf8 } from "../util/text.ts";
import type { Bytes } from "./sender.ts";

const TOLERANCE_MS = 5 * MINUTE;

const mac = (key: string | Bytes, prefix: string, body: Bytes): Promise<Bytes> =>
  hmacSha256(typeof key === "string" ? utf8(key) : key, prefix ? concatBytes(utf8(prefix), body) : body);

/** HMAC-SHA256 of `prefix` and then the body. */
export const hexMac = async (key: string, body: Bytes, prefix = ""): Promise<string> =>
  bytesToHex(await mac(key, prefix, body));

export const base64Mac = async (key: string | Bytes, body: Bytes, prefix = ""): Promise<string> =>
  encodeBase64((await mac(key, prefix, body)).buffer);

/** `true` if one of the signatures in the header is the expected one, or else what is wrong. */
export function checkSignature(
  header: string,
  given: string | string[] | null,
  expected: string,
): true | string {
  if (!given?.length) return `${header} is missing. Give the sender the webhook's secret.`;
  return (
    [given].flat().some((each) => sameSecret(expected, each)) ||
    `${header} does not match the body. Check the secret.`
  );
}

/** What is wrong with a signed time, if anything. */
export function timeProblem(
  name: string,
  seconds: string | null | undefined,
  now: number,
): string | undefined {
  if (!seconds) return `${name} is missing.`;
  if (/^\d+$/.test(seconds) && Math.abs(now - Number(seconds) * SECOND) <= TOLERANCE_MS) return undefined;
  return `${name} must be in seconds, and within 5 minutes of now.`;
}

export const inSeconds = (now: number): string => String(Math.floor(now / SECOND));
