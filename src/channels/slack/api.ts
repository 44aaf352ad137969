import type * as Slack from "slack-web-api-client";
import { parseRetryAfter } from "../../util/retry-after.ts";
import { type SlackSettings, TryLater } from "../channel.ts";

/** Every method that Belay calls: its arguments, and its reply. */
interface Methods {
  "auth.test": [Slack.AuthTestRequest, Slack.AuthTestResponse];
  "chat.postMessage": [Slack.ChatPostMessageRequest, { channel: string; ts: string }];
  "chat.postEphemeral": [Slack.ChatPostEphemeralRequest, unknown];
  "chat.update": [Slack.ChatUpdateRequest, unknown];
  "conversations.replies": [Slack.ConversationsRepliesRequest, Slack.ConversationsRepliesResponse];
  "users.info": [Slack.UsersInfoRequest, Slack.UsersInfoResponse];
}

const ADVICE: Record<string, string> = {
  not_in_channel: "Invite the app to the channel",
  channel_not_found: "Check the channel's name, and invite the app to it",
  invalid_auth: "Check SLACK_BOT_TOKEN",
  missing_scope: "Give the app the scopes in its manifest, and install it again",
};

/** Slack answered, and said no. */
class SlackError extends Error {
  readonly code: string;

  constructor(method: string, code: string) {
    super([`Slack refused ${method}: ${code}`, ADVICE[code]].filter(Boolean).join(". "));
    this.code = code;
  }
}

export const isSlackError = (error: unknown, ...codes: string[]): boolean =>
  error instanceof SlackError && codes.includes(error.code);

/** The library's own client takes no signal, and a late update could undo a newer one. So only its types are used. */
export async function callSlack<Method extends keyof Methods>(
  { apiUrl, botToken }: SlackSettings,
  method: Method,
  args: Methods[Method][0],
  signal: AbortSignal,
): Promise<Methods[Method][1] & { headers: Headers }> {
  // A form, since the methods that read don't take JSON.
  const body = new URLSearchParams();
  for (const [name, value] of Object.entries(args)) {
    if (value !== undefined) body.set(name, typeof value === "string" ? value : JSON.stringify(value));
  }
  const response = await fetch(`${apiUrl}${method}`, {
    method: "POST",
    headers: { authorization: `Bearer ${botToken}` },
    body,
    signal,
    redirect: "manual",
  });
  const { status, headers } = response;
  if (status !== 200) {
    await response.body?.cancel();
    throw new TryLater(
      `Slack answered ${method} with HTTP ${status}`,
      parseRetryAfter(headers.get("retry-after")) ?? 0,
    );
  }
  const reply = await response.json();
  if (reply?.ok !== true) throw new SlackError(method, String(reply?.error));
  return { ...reply, headers };
}
