import { unescape as percentDecode } from "node:querystring";
import { createTransport } from "nodemailer";
import { AddressRefused, type Mailer, type MailSettings } from "../src/channels/channel.ts";
import { senderDomain } from "../src/channels/email/address.ts";
import { AUTOMATIC_HEADERS, describeWithout } from "../src/channels/email/transport.ts";
import { SECOND } from "../src/util/duration.ts";
import { shortDigest } from "../src/util/hash.ts";
import { isLoopback } from "../src/util/loopback.ts";

export interface SmtpMailer extends Mailer {
  /** Connects and logs in, and sends nothing. */
  verify(): Promise<void>;
}

/** A send also ends with its signal. nodemailer's own limits are minutes long. */
const TIMEOUTS = { connectionTimeout: 10 * SECOND, greetingTimeout: 10 * SECOND, socketTimeout: 20 * SECOND };

/** A password leaves this machine only under TLS, unless the URL says `?requireTLS=false`. */
export function needsTls({ password, hostname, searchParams }: URL): boolean {
  return password !== "" && !isLoopback(hostname) && !searchParams.has("requireTLS");
}

/** For a reply without a status. What it does not name is tried again, since a dropped mail is the greater harm. */
const NO_SUCH_RECIPIENT =
  /(unknown|no such|invalid) (user|mailbox|recipient)|(user|mailbox|recipient) (unknown|not found|does not exist)|unroute?able address/i;

/**
 * Whether the server says that the recipient can never be reached. It also answers RCPT with 5xx for a missing
 * login, a sender that it dislikes and a full mailbox, which can all be mended.
 */
function refusesRecipient(error: unknown): boolean {
  const { command, responseCode, response = "" } = Object(error);
  if (command !== "RCPT TO" || !(responseCode >= 500)) return false;
  const words = String(response).replace(/\S+@\S+/g, "");
  // RFC 3463: no such mailbox or domain, bad syntax, moved, a domain that takes no mail.
  const [status] = /\b5\.[1-7]\.\d+/.exec(words) ?? [];
  if (status) return ["5.1.1", "5.1.2", "5.1.3", "5.1.6", "5.1.10"].includes(status);
  return NO_SUCH_RECIPIENT.test(words) && !/sender/i.test(words);
}

/** Each mail has a connection of its own, so there is nothing to close. */
export function smtpMailer({ from, url }: Extract<MailSettings, { kind: "smtp" }>): SmtpMailer {
  const domain = senderDomain(from);
  const parsed = new URL(url);
  const transport = createTransport({ url, ...TIMEOUTS, ...(needsTls(parsed) && { requireTLS: true }) });

  function failed(error: unknown): never {
    const { code, responseCode = "no reply" } = Object(error);
    // A reply to a login can quote the password in any encoding.
    if (code === "EAUTH") throw new Error(`SMTP: the server refused the login (${responseCode}).`);
    const cause = `SMTP: ${describeWithout(error, [parsed.password, percentDecode(parsed.password)])}`;
    throw refusesRecipient(error) ? new AddressRefused(cause) : new Error(cause);
  }

  return {
    async send({ id, to, subject, text, html }, signal) {
      // SMTP has no idempotency key. With one Message-ID, a mailbox can at least tell a repeat.
      const messageId = `<${shortDigest([id, to, text])}@${domain}>`;
      await transport
        .sendMail({ from, to, subject, text, html, messageId, headers: AUTOMATIC_HEADERS, signal })
        .catch(failed);
    },
    async verify() {
      await transport.verify().catch(failed);
    },
  };
}
