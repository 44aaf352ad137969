import { contactOf } from "../approvals/approvers.ts";
import { LINK_SIGNATURE, linkFor } from "../approvals/links.ts";
import { loadApproval } from "../approvals/view.ts";
import { asKept } from "../records/redaction.ts";
import { parseApprovalId } from "../run/ids.ts";
import { getRun } from "../run/load.ts";
import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import type { Change, Check } from "../storage/store.ts";
import { newCommit } from "../storage/store.ts";
import { exportSpans } from "../telemetry/export.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../util/duration.ts";
import { Refusal } from "../util/refusal.ts";
import { describeError, iso } from "../util/text.ts";
import { backoff, jitter, withTimeout } from "../util/time.ts";
import { AddressRefused, type Outgoing, TryLater } from "./channel.ts";
import { sendEmail } from "./email/send.ts";
import { toNotice } from "./notify.ts";
import { type Job as AnyJob, CLAIM_MS, keepJob, type Queued, queued, type Route } from "./queue.ts";
import { tellOfRefusal } from "./refused.ts";
import { alertOnce } from "./routes.ts";
import { isSlackError } from "./slack/api.ts";
import { refreshCards, sendSlack } from "./slack/send.ts";
import { sendWebhook } from "./webhook.ts";

type Job = Exclude<AnyJob, { kind: "spans" }>;

const SEND_TIMEOUT_MS = 20 * SECOND;
const RETRY_MS = { first: 2 * SECOND, max: 15 * MINUTE };
/** An approval's notice is tried for as long as that is open, and any other for this long. */
const GIVE_UP_AFTER_MS = 30 * DAY;
const ALERT_AFTER_MS = 2 * MINUTE;
const ALERTS_AN_HOUR = 20;

/** Sends a notice apart from its run, so that a slow channel never holds up a decision or fails the run. */
export async function deliverNotice(rt: Runtime, id: string): Promise<void> {
  const commit = async (checks: Check[], changes: Change[]): Promise<boolean> =>
    (await rt.store.commit(newCommit(changes, checks))) === "applied";
  const [key, claim] = [keys.notice(id), keys.noticeClaim(id)];
  const [value] = (await rt.store.read({ values: [key] })).values;
  if (!value) return;
  const [token, at] = [crypto.randomUUID(), rt.now()];
  const unchanged: Check = { is: "equal", key, value };
  if (
    !(await commit(
      [unchanged, { is: "absent", key: claim }],
      [{ op: "set", key: claim, value: token, ttlMs: CLAIM_MS }],
    ))
  )
    return;

  const stored = queued.parse(JSON.parse(value));
  const { job } = stored;
  const retryAt = await (job.kind === "spans"
    ? exportSpans(rt, { id, token, at }, job, stored)
    : attempt(rt, id, job, stored));
  const unclaim: Change = { op: "delete", key: claim };
  const outcome: Change[] =
    retryAt === undefined
      ? [
          { op: "delete", key },
          { op: "remove", key: keys.dueNotices, member: id },
        ]
      : keepJob(id, { ...stored, failures: stored.failures + 1 }, retryAt);
  if (await commit([unchanged], [...outcome, unclaim])) {
    if (retryAt !== undefined) await rt.signal([{ kind: "notice", noticeId: id, at: retryAt }]);
    return;
  }
  // It was queued again meanwhile, and that signal found it claimed.
  await commit([], [unclaim]);
  await rt.signal([{ kind: "notice", noticeId: id }]);
}

/** Resolves to when to try again, if that is needed. */
async function attempt(
  rt: Runtime,
  id: string,
  job: Job,
  { queuedAt, failures }: Queued,
): Promise<number | undefined> {
  try {
    if (failures === 0 && (await isFlood(rt, job))) return undefined;
    // The same alert can be raised again days later, and must not pass for a repeat.
    await withTimeout(SEND_TIMEOUT_MS, (signal) =>
      perform(rt, job.kind === "alert" ? `${id}-${queuedAt}` : id, job, signal),
    );
    return undefined;
  } catch (error) {
    // Its run has been erased.
    if (error instanceof Refusal && error.code === "not_found") return undefined;
    const now = rt.now();
    const via = "route" in job ? job.route.via : "slack";
    const cause = describeError(error, asKept({ rt })).replace(LINK_SIGNATURE, "…");
    const runId =
      "approvalId" in job ? parseApprovalId(job.approvalId)?.runId : "runId" in job ? job.runId : undefined;
    if (error instanceof AddressRefused) {
      rt.log("error", "A notice's address was refused, so it is dropped.", { runId, notice: id, via, cause });
      await tellOfRefusal(rt, job, destinationOf(job), cause);
      return undefined;
    }
    if (job.kind !== "approval" && now - queuedAt > GIVE_UP_AFTER_MS) {
      rt.log("error", "A notice could not be delivered in 30 days, and is dropped.", {
        runId,
        notice: id,
        via,
        cause,
      });
      return undefined;
    }
    rt.log("warn", "A notice was not delivered, and will be tried again.", { runId, notice: id, via, cause });
    if (job.kind !== "alert" && now - queuedAt > ALERT_AFTER_MS) {
      const where = destinationOf(job);
      const about = job.kind === "report" ? job.runId : job.approvalId;
      const text = `Notices to ${where} are not getting through, and are being tried again: ${cause} (${about})`;
      await alertOnce(rt, ["channel", where], text, "notices");
    }
    const told = error instanceof TryLater ? Math.min(error.afterMs, DAY) : 0;
    return now + jitter(told > 0 ? told : backoff(failures + 1, RETRY_MS.first, RETRY_MS.max));
  }
}

function destinationOf(job: Job): string {
  if (job.kind === "cards") return "Slack's cards";
  const { route } = job;
  if (route.via === "webhook") return new URL(route.url).host;
  return route.via === "slack"
    ? `${route.channel} in Slack`
    : route.via === "email"
      ? route.address
      : "notify";
}

/** A bad key fails every run at once, and a thousand alerts say no more than twenty. */
async function isFlood(rt: Runtime, job: Job): Promise<boolean> {
  if (job.kind !== "alert" || !job.flood) return false;
  const hour = iso(rt.now()).slice(0, 13);
  const key = keys.once(["flood", job.flood, job.route.via, hour]);
  const changes: Change[] = [{ op: "add", key, amount: 1, limit: ALERTS_AN_HOUR, ttlMs: 2 * HOUR }];
  if ((await rt.store.commit(newCommit(changes))) === "applied") return false;
  await alertOnce(
    rt,
    ["flood", job.flood, hour],
    `There are more than ${ALERTS_AN_HOUR} alerts about ${job.flood} this hour. The rest are only in the log.`,
  );
  return true;
}

async function perform(rt: Runtime, id: string, job: Job, signal: AbortSignal): Promise<void> {
  if (job.kind === "cards") return refreshCards(rt, job.approvalId, signal);
  const outgoing = await prepare(rt, id, job);
  if (outgoing) await send(rt, outgoing, job.route, signal);
}

/** Resolves to nothing if there is no longer anything to say. */
async function prepare(
  rt: Runtime,
  id: string,
  job: Exclude<Job, { kind: "cards" }>,
): Promise<Outgoing | undefined> {
  if (job.kind === "alert") return { kind: "alert", id, text: job.text };
  if (job.kind === "report") {
    const run = await getRun(rt, job.runId);
    // One that has been continued reports when it ends again.
    return run.endedAt ? { kind: "report", id, run } : undefined;
  }
  const { approvalId, occasion, route } = job;
  const { approval, review } = await loadApproval(rt, approvalId);
  if (review.closed) return undefined;
  const name = "person" in route ? route.person : undefined;
  if (name === undefined) return { kind: "approval", id, occasion, review };
  const person = contactOf(rt.app, approval, name);
  return (
    person && {
      kind: "approval",
      id,
      occasion,
      review,
      to: { name, person, link: linkFor(rt, { approvalId, person: name }) },
    }
  );
}

async function send(rt: Runtime, outgoing: Outgoing, route: Route, signal: AbortSignal): Promise<unknown> {
  switch (route.via) {
    case "notify":
      return rt.notify?.(toNotice(outgoing), { signal });
    case "email":
      return sendEmail(rt, outgoing, route.address, signal);
    case "slack":
      return sendSlack(rt, outgoing, route, signal).catch((error: unknown) => {
        if (!route.otherwise || !isSlackError(error, "not_in_channel", "channel_not_found")) throw error;
        return sendSlack(rt, outgoing, { channel: route.otherwise }, signal);
      });
    case "webhook":
      return sendWebhook(rt, outgoing, route.url, signal);
  }
}
