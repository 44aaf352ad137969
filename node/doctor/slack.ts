import type { SlackSettings } from "../../src/channels/channel.ts";
import { callSlack, isSlackError } from "../../src/channels/slack/api.ts";
import { type Check, type Finding, fail, ok, type Setup, warn } from "./check.ts";

/** The scopes of the manifest besides chat:write, and what does not work without each. */
const NEEDED_FOR = {
  "app_mentions:read": "mentions",
  "channels:history": "earlier messages in public channels",
  "groups:history": "earlier messages in private channels",
  "users:read": "the names of authors",
  "users:read.email": "clicks of approvers who have only an email address",
};

/** It posts nothing, so it can't tell whether the app has been invited to a channel. */
export function slackChecks({ app, settings: { slack } }: Setup): Check[] {
  if (!slack) return [];
  const members = Object.entries(app.people).flatMap(([name, { slack: id }]) => (id ? [{ name, id }] : []));
  const token: Check = {
    name: "slack",
    run: (signal) => tryToken(slack, signal),
    onError: fail("The token is under OAuth & Permissions in the Slack app's settings."),
  };
  const people: Check = {
    name: "people in slack",
    run: (signal) => findMembers(slack, members, signal),
    onError: warn("Their member ids were not checked."),
  };
  return members.length > 0 ? [token, people] : [token];
}

async function tryToken(slack: SlackSettings, signal: AbortSignal): Promise<Finding> {
  const { bot_id, user, team, headers } = await callSlack(slack, "auth.test", {}, signal);
  if (!bot_id) return fail("SLACK_BOT_TOKEN is a person's token. Use the bot's, which begins with xoxb-.");
  const granted = headers.get("x-oauth-scopes")?.split(/\s*,\s*/) ?? [];
  const fix = "Add what is missing under OAuth & Permissions, and install the app again.";
  if (!granted.includes("chat:write")) return fail(`The app lacks chat:write, and can post nothing. ${fix}`);
  const missing = Object.entries(NEEDED_FOR).filter(([scope]) => !granted.includes(scope));
  if (missing.length === 0) return ok(`Signed in to ${team} as ${user}, with every scope that it needs.`);
  return warn(`The app lacks ${missing.map(([scope, use]) => `${scope} (for ${use})`).join(", ")}. ${fix}`);
}

async function findMembers(
  slack: SlackSettings,
  members: { name: string; id: string }[],
  signal: AbortSignal,
): Promise<Finding> {
  const absent: string[] = [];
  for (const { name, id } of members) {
    const found = await callSlack(slack, "users.info", { user: id }, signal).catch((error) => {
      if (!isSlackError(error, "user_not_found")) throw error;
    });
    if (!found?.user || found.user.deleted || found.user.is_bot) absent.push(`${name} (${id})`);
  }
  return absent.length > 0
    ? fail(`No current member has the id of ${absent.join(", ")}. Copy it from their profile in Slack.`)
    : ok("Each member id is that of a current member.");
}
