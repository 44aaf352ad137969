import type { Runtime } from "../../runtime.ts";
import type { Outgoing } from "../channel.ts";

export async function sendSlack(
  _rt: Runtime,
  _outgoing: Outgoing,
  _to: { channel: string; threadTs?: string },
  _signal: AbortSignal,
): Promise<void> {
  throw new Error("Slack is not built yet.");
}

export async function refreshCards(_rt: Runtime, _approvalId: string, _signal: AbortSignal): Promise<void> {
  throw new Error("Slack is not built yet.");
}
