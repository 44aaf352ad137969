import { z } from "zod";
import type { MailSettings } from "../../src/channels/channel.ts";
import { senderDomain } from "../../src/channels/email/address.ts";
import { callResend, type ResendSettings } from "../../src/channels/email/resend.ts";
import { describeError } from "../../src/util/text.ts";
import { type Check, type Finding, fail, ok, type Setup, warn } from "./check.ts";

const domains = z.object({
  data: z.array(z.object({ name: z.string(), status: z.string() })),
  has_more: z.boolean().optional(),
});

/** Sends no mail. */
export function mailChecks({ settings: { mail } }: Setup): Check[] {
  if (!mail) return [];
  return [
    mail.kind === "resend"
      ? { name: "mail", run: (signal) => tryResend(mail, signal), onError: fail("Check RESEND_API_KEY.") }
      : { name: "mail", run: () => trySmtp(mail), onError: fail("Check SMTP_URL.") },
  ];
}

async function trySmtp(mail: Extract<MailSettings, { kind: "smtp" }>): Promise<Finding> {
  await (await import("../smtp.ts")).smtpMailer(mail).verify();
  const { host, username } = new URL(mail.url);
  return ok(`${host} answers${username && ", and takes the login"}. No mail was sent.`);
}

async function tryResend(mail: ResendSettings, signal: AbortSignal): Promise<Finding> {
  const domain = senderDomain(mail.from);
  const unchecked = `Check at Resend that ${domain} is verified.`;
  let reply: unknown;
  try {
    reply = await callResend(mail, "/domains?limit=100", { signal });
  } catch (error) {
    if (!describeError(error).includes("restricted_api_key")) throw error;
    return ok(`Resend knows the key, which can only send. ${unchecked}`);
  }
  const { data, has_more: hasMore } = domains.parse(reply);
  const status = data.find(({ name }) => name.toLowerCase() === domain)?.status;
  if (status === "verified") return ok(`Resend takes the key, and ${domain} is verified. No mail was sent.`);
  if (domain === "resend.dev") return warn("From resend.dev, Resend mails only the account's own address.");
  if (status ? status.startsWith("partially") : hasMore) return warn(`Resend takes the key. ${unchecked}`);
  return fail(`${domain} is ${status ?? "unknown"} at Resend. Verify it there, or change BELAY_EMAIL_FROM.`);
}
