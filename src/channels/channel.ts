import { z } from "zod";
import type { Review } from "../approvals/view.ts";
import type { Person } from "../people/identity.ts";
import type { RunView } from "../records/view.ts";

/** Why someone is asked: for the first time, again, or because others did not answer. */
export const occasion = z.enum(["new", "reminder", "escalation"]);
export type Occasion = z.infer<typeof occasion>;

/** A notice, ready to be sent. Its `id` is the same on every try. */
export type Outgoing = { id: string } & (
  | {
      kind: "approval";
      occasion: Occasion;
      review: Review;
      /** The one person whom it is for, with their own link. Absent for a card that several can see. */
      to?: { name: string; person: Person; link: string };
    }
  | { kind: "report"; run: RunView }
  | { kind: "alert"; text: string }
);

/** Thrown by a channel that was told when to come back. Any other error is tried again with backoff. */
export class TryLater extends Error {
  readonly afterMs: number;

  constructor(message: string, afterMs: number) {
    super(message);
    this.afterMs = afterMs;
  }
}

/** Thrown by a channel that refuses a recipient for good. A fault of ours, such as a wrong key, can be mended, and is not this. */
export class AddressRefused extends Error {}

export interface SlackSettings {
  botToken: string;
  signingSecret: string;
  /** With a slash at the end. */
  apiUrl: string;
}

export interface Mail {
  /** The same if this mail is sent again. */
  id: string;
  to: string;
  subject: string;
  text: string;
  html: string;
}

/** Resend, or SMTP. It rejects unless the mail was accepted. */
export interface Mailer {
  send(mail: Mail, signal: AbortSignal): Promise<void>;
}

export type MailSettings = { from: string } & (
  | { kind: "resend"; apiKey: string; apiUrl: string }
  | { kind: "smtp"; url: string }
);
