import type { Runtime } from "../../runtime.ts";
import type { Outgoing } from "../channel.ts";

export async function sendEmail(
  _rt: Runtime,
  _outgoing: Outgoing,
  _address: string,
  _signal: AbortSignal,
): Promise<void> {
  throw new Error("Email is not built yet.");
}
