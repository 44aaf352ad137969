import { memberEmail } from "../channels/slack/members.ts";
import { type Identity, samePerson } from "../people/identity.ts";
import type { Runtime } from "../runtime.ts";
import { SECOND } from "../util/duration.ts";
import { Refusal } from "../util/refusal.ts";
import { describeError } from "../util/text.ts";
import { withTimeout } from "../util/time.ts";
import { contactOf } from "./approvers.ts";
import type { OpenApproval } from "./open.ts";

const LOOK_UP_MS = 8 * SECOND;

/** Refuses someone who has approved already, or who asked for the run, under another address. */
export async function refuseSecondName(
  rt: Runtime,
  { run, approval }: OpenApproval,
  by: string,
): Promise<void> {
  const voter = contactOf(rt.app, approval, by) ?? {};
  for (const name of approval.votes) {
    if (name !== by && (await isOneMember(rt, voter, contactOf(rt.app, approval, name) ?? {})))
      throw new Refusal("already_decided", `You have already approved this, as ${name}.`);
  }
  for (const requester of approval.notRequester ? run.state.requesters : []) {
    if (await isOneMember(rt, voter, requester))
      throw new Refusal("forbidden", "You asked for this run, so someone else must decide.");
  }
}

/** Only Slack knows that a member id and an email address are one person's. */
async function isOneMember({ slack, log }: Runtime, a: Identity, b: Identity): Promise<boolean> {
  const [memberId, email] = a.slack ? [a.slack, !b.slack && b.email] : [b.slack, a.email];
  if (!slack || !memberId || !email) return false;
  try {
    const found = await withTimeout(LOOK_UP_MS, (signal) => memberEmail(slack, memberId, signal));
    return samePerson({ email }, { email: found });
  } catch (error) {
    log("warn", "A decision was refused, since a Slack member could not be looked up.", {
      cause: describeError(error),
    });
    throw new Refusal("unavailable", "Slack could not say who you are, so nothing was decided. Try again.");
  }
}
