import { shortDigest } from "../../util/hash.ts";
import { parseRetryAfter } from "../../util/retry-after.ts";
import { AddressRefused, type Mailer, type MailSettings, TryLater } from "../channel.ts";
import { senderDomain } from "./address.ts";
import { AUTOMATIC_HEADERS, describeWithout } from "./transport.ts";

export type ResendSettings = Extract<MailSettings, { kind: "resend" }>;

export function resendMailer(settings: ResendSettings): Mailer {
  const { from } = settings;
  senderDomain(from);
  return {
    async send({ id, to, subject, text, html }, signal) {
      const body = JSON.stringify({ from, to: [to], subject, text, html, headers: AUTOMATIC_HEADERS });
      // Resend refuses a known key with another body, as after a deploy that changes the link.
      const headers = { "content-type": "application/json", "idempotency-key": shortDigest([id, body]) };
      await callResend(settings, "/emails", { method: "POST", headers, body, signal });
    },
  };
}

/** Resolves to the JSON of a 2xx reply. Otherwise the error holds Resend's name for the fault. */
export async function callResend(
  { apiKey, apiUrl }: ResendSettings,
  path: string,
  init: RequestInit & { headers?: Record<string, string> },
): Promise<unknown> {
  let retryAfter: number | undefined;
  let isAboutRecipient = false;
  try {
    const response = await fetch(`${apiUrl.replace(/\/+$/, "")}${path}`, {
      ...init,
      // Resend refuses a request without a user agent, and a Worker adds none.
      headers: { ...init.headers, authorization: `Bearer ${apiKey}`, "user-agent": "belay-agents" },
      redirect: "manual",
    });
    const reply: unknown = await response.json().catch(() => undefined);
    if (response.ok && reply) return reply;
    retryAfter = parseRetryAfter(response.headers.get("retry-after"));
    const { name = "and no JSON", message = "is RESEND_BASE_URL right, and Resend up?" } = Object(reply);
    // "validation_error" is also its name for a wrong key, sender or domain.
    isAboutRecipient = [400, 422].includes(response.status) && String(message).includes("`to`");
    throw new Error(`HTTP ${response.status} ${name}: ${message}`);
  } catch (error) {
    const cause = `Resend: ${describeWithout(error, [apiKey])}`;
    throw isAboutRecipient ? new AddressRefused(cause) : new TryLater(cause, retryAfter ?? 0);
  }
}
