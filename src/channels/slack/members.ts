import { approverName, contactOf } from "../../approvals/approvers.ts";
import type { Terms } from "../../approvals/rule.ts";
import type { App } from "../../definitions/app.ts";
import type { SlackSettings } from "../channel.ts";
import { callSlack, isSlackError } from "./api.ts";

/** The name under which a Slack member is an approver. Nothing if they are not one. */
export async function approverIn(
  { app, slack }: { app: App; slack: SlackSettings },
  asked: Pick<Terms, "approvers" | "contacts">,
  memberId: string,
  signal: AbortSignal,
): Promise<string | undefined> {
  const byId = approverName(app, asked, { slack: memberId });
  if (byId) return byId;
  // Where a member id is given, no other account can stand in for it.
  const approvers = asked.approvers.filter((name) => {
    const contact = contactOf(app, asked, name);
    return contact?.email && !contact.slack;
  });
  const email = approvers.length > 0 && (await trustedEmail(slack, memberId, signal));
  return email ? approverName(app, { ...asked, approvers }, { email }) : undefined;
}

/** Nothing if Slack has none, or the app may not read it. */
export async function memberEmail(
  slack: SlackSettings,
  memberId: string,
  signal: AbortSignal,
): Promise<string | undefined> {
  const found = await callSlack(slack, "users.info", { user: memberId }, signal).catch((error) => {
    if (!isSlackError(error, "user_not_found", "user_not_visible", "missing_scope")) throw error;
  });
  return found?.user?.profile?.email;
}

/** Only that of a person in this workspace or its organisation: in a shared channel, others vouch for their own. */
async function trustedEmail(
  slack: SlackSettings,
  memberId: string,
  signal: AbortSignal,
): Promise<string | undefined> {
  const [home, found] = await Promise.all([
    callSlack(slack, "auth.test", {}, signal),
    callSlack(slack, "users.info", { user: memberId }, signal).catch((error) => {
      if (!isSlackError(error, "user_not_found", "user_not_visible")) throw error;
    }),
  ]);
  const user = found?.user;
  if (!user || user.deleted || user.is_bot || user.is_stranger || user.is_invited_user) return undefined;
  const isOurs =
    user.team_id === home.team_id ||
    (home.enterprise_id !== undefined && user.enterprise_user?.enterprise_id === home.enterprise_id);
  return isOurs && user.is_email_confirmed !== false ? user.profile?.email : undefined;
}
