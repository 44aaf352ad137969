import type { Runtime } from "../runtime.ts";
import { standard } from "../triggers/standard.ts";
import { parseRetryAfter } from "../util/retry-after.ts";
import { utf8 } from "../util/text.ts";
import { type Outgoing, TryLater } from "./channel.ts";

/** Posts a run's report as a Standard Webhook. The secret is looked up now, since it is never stored. */
export async function sendWebhook(
  rt: Runtime,
  outgoing: Outgoing,
  url: string,
  signal: AbortSignal,
): Promise<void> {
  if (outgoing.kind !== "report") return;
  const { id, run } = outgoing;
  const target = rt.agents.get(run.agent)?.reportTo?.webhook;
  if (target?.url !== url) throw new Error(`The agent "${run.agent}" no longer reports to this address.`);
  const body = utf8(JSON.stringify({ type: "run.finished", timestamp: run.endedAt, data: run }));
  const signed = await standard.sign(body, target.secret, { id: `msg_${id}` }, rt.now());
  const headers = { "content-type": "application/json", ...signed };
  const response = await fetch(url, { method: "POST", headers, body, signal, redirect: "manual" });
  await response.body?.cancel();
  if (!response.ok)
    throw new TryLater(`HTTP ${response.status}`, parseRetryAfter(response.headers.get("retry-after")) ?? 0);
}
