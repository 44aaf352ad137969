import type { Mailer } from "../src/channels/channel.ts";
import { resendMailer } from "../src/channels/email/resend.ts";
import type { Settings } from "../src/settings.ts";

/** Nothing, if mail is not set up. nodemailer is loaded only for SMTP. */
export async function openMailer({ mail }: Settings): Promise<Mailer | undefined> {
  if (mail?.kind === "smtp") return (await import("./smtp.ts")).smtpMailer(mail);
  return mail && resendMailer(mail);
}
