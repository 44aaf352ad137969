import type { DecisionRequest } from "../../approvals/decide.ts";
import type { ApprovalView } from "../../approvals/view.ts";
import type { Mailer } from "../../channels/channel.ts";
import { render } from "../../channels/email/letter.ts";
import { codeLetter } from "../../channels/email/letters.ts";
import { describeWithout } from "../../channels/email/transport.ts";
import type { Runtime } from "../../runtime.ts";
import { keys } from "../../storage/keys.ts";
import type { Change, Check, CommitResult } from "../../storage/store.ts";
import { newCommit } from "../../storage/store.ts";
import { DAY, MINUTE, SECOND } from "../../util/duration.ts";
import { sameSecret, shortDigest } from "../../util/hash.ts";
import { Refusal } from "../../util/refusal.ts";
import { withTimeout } from "../../util/time.ts";
import { labelOf } from "./buttons.ts";
import { type Approver, signFor } from "./sign.ts";

// Each code belongs to a ticket, which only the browser that asked for it has, and to that browser's
// decision. So someone else with the link can't use it, use up its tries, or replace it.

export const CODE_DIGITS = 6;
export const CODE_MINUTES = 10;
const TRIES = 5;
const SEND_TIMEOUT_MS = 15 * SECOND;
/** For one link. Each count is forgotten `ttlMs` after its last code, so no pause is for good. */
const PAUSES = {
  short: { limit: 6, ttlMs: 15 * MINUTE },
  long: { limit: 20, ttlMs: DAY },
};

/** A decision that waits for its code. */
export interface Pending {
  approver: Approver;
  approval: ApprovalView;
  request: DecisionRequest;
}

export const referenceOf = (ticket: string): string =>
  shortDigest(["reference", ticket]).slice(0, 4).toUpperCase();

const commit = (rt: Runtime, changes: Change[], checks: Check[] = []): Promise<CommitResult> =>
  rt.store.commit(newCommit(changes, checks));

const seal = (rt: Runtime, { approver, request }: Pending, ticket: string, code: string): Promise<string> =>
  signFor(rt, approver, "code", [approver.approvalId, request, ticket, code]);

function randomCode(): string {
  const [random = 0n] = crypto.getRandomValues(new BigUint64Array(1));
  return String(random % 10n ** BigInt(CODE_DIGITS)).padStart(CODE_DIGITS, "0");
}

/** Mails a code, and resolves to its ticket. It is not queued: a person is waiting, and it is never stored. */
export async function mailCode(rt: Runtime, mailer: Mailer, pending: Pending): Promise<string> {
  const { approver, approval, request } = pending;
  const [ticket, code] = [crypto.randomUUID(), randomCode()];
  const count = (pause: keyof typeof PAUSES, amount: number): Change => ({
    op: "add",
    key: keys.codesMailed([approver.approvalId, approver.person, pause]),
    amount,
    ...PAUSES[pause],
  });
  const value = await seal(rt, pending, ticket, code);
  const keep: Change = { op: "set", key: keys.code(ticket), value, ttlMs: CODE_MINUTES * MINUTE };
  if ((await commit(rt, [count("short", 1), count("long", 1), keep])) !== "applied") {
    throw new Refusal(
      "forbidden",
      `Too many codes were asked for with this link. Try again in ${PAUSES.short.ttlMs / MINUTE} minutes or, if that fails, in a day. A browser in which you have decided before needs no code.`,
    );
  }

  const letter = codeLetter({
    approval,
    choice: labelOf(approval, request.decision),
    code,
    reference: referenceOf(ticket),
    minutes: CODE_MINUTES,
  });
  const mail = { id: crypto.randomUUID(), to: approver.email, ...render(letter) };
  try {
    await withTimeout(SEND_TIMEOUT_MS, (signal) => mailer.send(mail, signal));
    return ticket;
  } catch (error) {
    rt.log("warn", "A code could not be mailed.", {
      runId: approval.runId,
      agent: approval.agent,
      cause: describeWithout(error, [code]),
    });
    // Nobody gets this ticket, so it allows no guess. An outage must not cost the approver a day.
    await commit(rt, [count("long", -1)]);
    throw new Refusal(
      "unavailable",
      "Your code could not be mailed, so nothing is decided yet. What you filled in is kept. Try again in a moment.",
    );
  }
}

/** Uses the code up, or throws a `Refusal`. */
export async function redeemCode(
  rt: Runtime,
  pending: Pending,
  ticket: string,
  given: string,
): Promise<void> {
  const key = keys.code(ticket);
  const spent = new Refusal("forbidden", "This code has expired, or was tried too often. Ask for a new one.");
  const [value] = (await rt.store.read({ values: [key] })).values;
  if (!value) throw spent;
  const unused: Check = { is: "equal", key, value };
  // The try is counted before it is judged, so that parallel guesses get no more of them.
  const tried: Change = {
    op: "add",
    key: keys.codeTries(ticket),
    amount: 1,
    limit: TRIES,
    ttlMs: CODE_MINUTES * MINUTE,
  };
  if ((await commit(rt, [tried], [unused])) !== "applied") throw spent;
  if (!sameSecret(value, await seal(rt, pending, ticket, given.normalize("NFKC").replace(/\D/g, "")))) {
    throw new Refusal(
      "forbidden",
      `That is not the code. Use the one in the mail for request ${referenceOf(ticket)}.`,
    );
  }
  if ((await commit(rt, [{ op: "delete", key }], [unused])) !== "applied") throw spent;
}
