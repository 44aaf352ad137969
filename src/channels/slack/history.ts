import type { SlackSettings } from "../channel.ts";

export async function earlierMessages(
  _slack: SlackSettings,
  _at: { channel: string; threadTs: string; ts: string },
  _signal: AbortSignal,
): Promise<string> {
  throw new Error("Slack is not built yet.");
}
