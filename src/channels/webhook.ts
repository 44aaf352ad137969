import type { RunView } from "../records/view.ts";
import type { Runtime } from "../runtime.ts";
import { standard } from "../triggers/standard.ts";
import { parseRetryAfter } from "../util/retry-after.ts";
import { byteLength, KB, MB, utf8 } from "../util/text.ts";
import { type Outgoing, TryLater } from "./channel.ts";

/** Receivers limit a body's size, and would refuse a workflow's thousands of writes on every try. */
const MAX_BYTES = { run: MB, list: 100 * KB };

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
  const body = utf8(JSON.stringify({ type: "run.finished", timestamp: run.endedAt, ...bounded(run) }));
  const signed = await standard.sign(body, target.secret, { id: `msg_${id}` }, rt.now());
  const headers = { "content-type": "application/json", ...signed };
  const response = await fetch(url, { method: "POST", headers, body, signal, redirect: "manual" });
  await response.body?.cancel();
  if (!response.ok)
    throw new TryLater(`HTTP ${response.status}`, parseRetryAfter(response.headers.get("retry-after")) ?? 0);
}

/** The run or, if it is too large, the start of each of its lists, and how many entries each has lost. */
function bounded(run: RunView): { data: RunView; omitted?: Record<string, number> } {
  if (byteLength(JSON.stringify(run)) <= MAX_BYTES.run) return { data: run };
  const omitted: Record<string, number> = {};
  function startOf<Each>(name: string, list: Each[]): Each[] {
    let bytes = 0;
    for (const [index, each] of list.entries()) {
      bytes += byteLength(JSON.stringify(each));
      if (bytes <= MAX_BYTES.list) continue;
      omitted[name] = list.length - index;
      return list.slice(0, index);
    }
    return list;
  }
  const report = {
    ...run.report,
    done: startOf("done", run.report.done),
    uncertain: startOf("uncertain", run.report.uncertain),
    proposed: startOf("proposed", run.report.proposed),
    needsYou: startOf("needsYou", run.report.needsYou),
  };
  return { data: { ...run, report, children: startOf("children", run.children) }, omitted };
}
