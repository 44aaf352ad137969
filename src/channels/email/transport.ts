import { LINK_SIGNATURE } from "../../approvals/links.ts";
import { wholeError } from "../../util/text.ts";

/** RFC 3834's header, and Exchange's own: no out-of-office reply or receipt comes back. */
export const AUTOMATIC_HEADERS = { "Auto-Submitted": "auto-generated", "X-Auto-Response-Suppress": "All" };

/** An error in words that are safe to log. Mail servers and their clients quote what they were sent. */
export function describeWithout(error: unknown, secrets: string[]): string {
  return secrets
    .filter(Boolean)
    .reduce((text, secret) => text.replaceAll(secret, "…"), wholeError(error))
    .replace(LINK_SIGNATURE, "…");
}
