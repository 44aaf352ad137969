import { contactOf } from "../approvals/approvers.ts";
import type { Terms } from "../approvals/rule.ts";
import { OPERATOR } from "../people/identity.ts";
import { asKept } from "../records/redaction.ts";
import { commitIf } from "../run/arrivals.ts";
import type { Ending, EntryOf } from "../run/entries.ts";
import type { Effects } from "../run/lease.ts";
import type { RunState } from "../run/state.ts";
import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import { spansJobs } from "../telemetry/export.ts";
import { DAY } from "../util/duration.ts";
import { validate } from "../util/json.ts";
import { describeError } from "../util/text.ts";
import { talliesOf } from "../workflows/report.ts";
import type { Occasion } from "./channel.ts";
import { type Job, queueJobs, type Route } from "./queue.ts";

/** Tells these approvers of an approval, by every channel that reaches them. */
export function approvalNotices(
  rt: Runtime,
  { created }: RunState,
  asked: Terms & { id: string },
  occasion: Occasion,
  names: string[],
): Effects {
  const shared = occasion === "new" ? sharedCard(rt, created, asked, names) : undefined;
  const routes: Route[] = shared ? [shared] : [];
  const unreachable: string[] = [];
  for (const person of names) {
    const { email, slack } = contactOf(rt.app, asked, person) ?? {};
    const before = routes.length;
    if (rt.notify) routes.push({ via: "notify", person });
    if (rt.mailer && email) routes.push({ via: "email", address: email, person });
    if (rt.slack && person === OPERATOR && !slack && rt.app.alerts.slack)
      routes.push({ via: "slack", channel: rt.app.alerts.slack });
    const seesSharedCard = rt.slack && (shared || asked.channel) && person !== OPERATOR && (slack || email);
    if (rt.slack && slack && !(shared && seesSharedCard))
      routes.push({ via: "slack", channel: slack, person });
    if (routes.length === before && !seesSharedCard && person !== OPERATOR) unreachable.push(person);
  }
  const jobs = routes.map((route): Job => ({ kind: "approval", approvalId: asked.id, occasion, route }));
  if (occasion === "escalation" && rt.slack) jobs.push({ kind: "cards", approvalId: asked.id });
  if (unreachable.length > 0 && occasion !== "reminder") {
    const text = `No channel reaches ${unreachable.join(", ")}, who must decide ${asked.id}. "belay link" makes their link.`;
    rt.log("warn", text, { runId: created.runId, agent: created.agent });
    jobs.push(...alertJobs(rt, text, asked.id, "unreachable"));
  }
  return queueJobs(rt, jobs);
}

/** The rule's channel, else the thread that began the run. Without either, each approver gets a direct message. */
function sharedCard(
  rt: Runtime,
  { slack: origin }: EntryOf<"run.created">,
  { channel }: Terms,
  names: string[],
): Route | undefined {
  if (!rt.slack) return undefined;
  if (channel) return { via: "slack", channel };
  // Nobody but the requester can see a card in the requester's direct messages.
  if (!origin || origin.channel.startsWith("D") || names.every((name) => name === OPERATOR)) return undefined;
  return origin.threadTs ? { via: "slack", channel: origin.channel, threadTs: origin.threadTs } : undefined;
}

export const cardRefresh = (rt: Runtime, approvalId: string): Effects =>
  queueJobs(rt, rt.slack ? [{ kind: "cards", approvalId }] : []);

function alertJobs(rt: Runtime, text: string, about: string, flood?: string): Job[] {
  const { email, slack } = rt.app.alerts;
  const routes: (Route | "" | undefined)[] = [
    rt.notify && { via: "notify" },
    rt.mailer && email && { via: "email", address: email },
    rt.slack && slack && { via: "slack", channel: slack },
  ];
  return routes.flatMap((route) => (route ? [{ kind: "alert", text, about, flood, route }] : []));
}

/** Tells the operator, unless an alert with this name went out in the last two days. */
export async function alertOnce(rt: Runtime, name: string[], text: string, flood?: string): Promise<void> {
  const key = keys.once(["alert", ...name]);
  const mark: Effects = { changes: [{ op: "set", key, value: "sent", ttlMs: 2 * DAY }], signals: [] };
  if (await commitIf(rt, { is: "absent", key }, mark, queueJobs(rt, alertJobs(rt, text, key, flood))))
    rt.log("warn", text);
}

/** A run's reports, and an alert if it failed or stopped. */
export async function endNotices(rt: Runtime, state: RunState, { status, reason }: Ending): Promise<Effects> {
  const { runId, agent, parent } = state.created;
  // A child's parent speaks for it.
  if (parent) return queueJobs(rt, spansJobs(rt, state));
  const jobs = (await reportRoutes(rt, state)).map((route): Job => ({ kind: "report", runId, route }));
  const failedItems = state.flow ? talliesOf(state.flow).reduce((sum, { failed }) => sum + failed, 0) : 0;
  if (status === "succeeded" && failedItems > 0)
    jobs.push(
      ...alertJobs(
        rt,
        `A run of "${agent}" ended with ${failedItems} of its items failed. (${runId})`,
        runId,
        `runs of "${agent}"`,
      ),
    );
  if (status === "failed" || status === "stopped") {
    jobs.push(
      ...alertJobs(
        rt,
        `A run of "${agent}" ${status === "failed" ? "failed" : "was stopped"}: ${reason} (${runId})`,
        runId,
        `runs of "${agent}"`,
      ),
    );
  }
  return queueJobs(rt, [...jobs, ...spansJobs(rt, state)]);
}

async function reportRoutes(
  rt: Runtime,
  { created: { runId, agent: name, context, requester }, origins }: RunState,
): Promise<Route[]> {
  const agent = rt.agents.get(name);
  const { thread = true, slack, email, webhook } = agent?.reportTo ?? {};
  async function addressIn(given: typeof email): Promise<string | undefined> {
    if (typeof given !== "function" || !agent) return given as string | undefined;
    try {
      const checked = await validate(agent.context, context);
      if (!checked.ok) throw new Error(checked.problem);
      const address = given(checked.value);
      if (address === undefined || typeof address === "string") return address;
      throw new Error("it must return one address, or undefined.");
    } catch (error) {
      await alertOnce(
        rt,
        ["reportTo", name],
        `A report of "${name}" was not sent (${runId}). reportTo: ${describeError(error, asKept({ rt }))}`,
      );
      return undefined;
    }
  }
  const [channel, address] = [await addressIn(slack), await addressIn(email)];
  const routes: Route[] = [];
  for (const { channel, threadTs } of thread ? origins : []) {
    // A slash command works in channels that the app is not in.
    routes.push({ via: "slack", channel, threadTs, otherwise: threadTs ? undefined : requester?.slack });
  }
  if (channel) routes.push({ via: "slack", channel });
  if (address) routes.push({ via: "email", address });
  if (webhook) routes.push({ via: "webhook", url: webhook.url });
  const canSend = { slack: rt.slack, email: rt.mailer, webhook: true, notify: true };
  return routes.flatMap((route): Route[] =>
    canSend[route.via] ? [route] : rt.outbox ? [{ via: "notify" }] : [],
  );
}
