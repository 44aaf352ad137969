import { z } from "zod";
import { LINK_SIGNATURE, linkFor } from "../approvals/links.ts";
import { type ApprovalView, approvalView, findOpenApproval } from "../approvals/open.ts";
import type { Person } from "../definitions/app.ts";
import type { Runtime, Signal } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import type { Change } from "../storage/store.ts";
import { DAY, MINUTE, SECOND } from "../util/duration.ts";
import { shortDigest } from "../util/hash.ts";
import { Refusal } from "../util/refusal.ts";
import { describeError } from "../util/text.ts";
import { backoff, withTimeout } from "../util/time.ts";

export type Notice =
  | {
      kind: "approval";
      /** The same if this notice is delivered twice. */
      id: string;
      /** A name from `people`, or "operator". */
      to: string;
      person: Person;
      /** Lets whoever has it decide as `to`. Send it to them alone, and keep it out of logs. */
      link: string;
      approval: ApprovalView;
    }
  | { kind: "alert"; id: string; text: string };

export type Notify = (notice: Notice, options: { signal: AbortSignal }) => unknown;

/** As stored: without the link, which is made when it is sent. */
const queued = z.discriminatedUnion("kind", [
  z.object({
    kind: z.literal("approval"),
    id: z.string(),
    approvalId: z.string(),
    to: z.string(),
    failures: z.number().optional(),
  }),
  z.object({ kind: z.literal("alert"), id: z.string(), text: z.string(), failures: z.number().optional() }),
]);
type Queued = z.infer<typeof queued>;

const SEND_TIMEOUT_MS = 20 * SECOND;
const CLAIM_MS = 30 * SECOND;
const RETRY_MS = { first: 2 * SECOND, max: 15 * MINUTE };

/** What a commit must change, and then signal, for these notices to be sent at least once. */
export function queueNotices(rt: Runtime, notices: Queued[]): { changes: Change[]; signals: Signal[] } {
  if (!rt.notify) return { changes: [], signals: [] };
  return {
    changes: notices.flatMap((notice) => keep(notice, rt.now() + CLAIM_MS)),
    signals: notices.map(({ id }) => ({ kind: "notice", noticeId: id })),
  };
}

const keep = (notice: Queued, at: number): Change[] => [
  { op: "set", key: keys.notice(notice.id), value: JSON.stringify(notice) },
  { op: "schedule", key: keys.dueNotices, member: notice.id, at },
];

const forget = (id: string): Change[] => [
  { op: "delete", key: keys.notice(id) },
  { op: "remove", key: keys.dueNotices, member: id },
];

/** Tells the operator, unless an alert with this name went out in the last two days. */
export async function alertOnce(rt: Runtime, name: string[], text: string): Promise<void> {
  const key = keys.once(["alert", ...name]);
  const { changes, signals } = queueNotices(rt, [{ kind: "alert", id: `alert:${shortDigest(name)}`, text }]);
  const result = await rt.store.commit({
    id: crypto.randomUUID(),
    checks: [{ is: "absent", key }],
    changes: [{ op: "set", key, value: "sent", ttlMs: 2 * DAY }, ...changes],
  });
  if (result !== "applied") return;
  rt.log("warn", text);
  await rt.signal(signals);
}

/** Sends a notice apart from its run, so that a slow channel never holds up a decision. */
export async function deliverNotice(rt: Runtime, id: string): Promise<void> {
  const commit = (changes: Change[]): Promise<unknown> =>
    rt.store.commit({ id: crypto.randomUUID(), checks: [], changes });
  const [value] = (await rt.store.read({ values: [keys.notice(id)] })).values;
  if (!value) return;
  const claim = keys.noticeClaim(id);
  const claimed = await rt.store.commit({
    id: crypto.randomUUID(),
    checks: [
      { is: "equal", key: keys.notice(id), value },
      { is: "absent", key: claim },
    ],
    changes: [{ op: "set", key: claim, value: "sending", ttlMs: CLAIM_MS }],
  });
  if (claimed !== "applied") return;

  const stored = queued.parse(JSON.parse(value));
  const notice = await complete(rt, stored);
  const unclaim: Change = { op: "delete", key: claim };
  try {
    if (notice) await withTimeout(SEND_TIMEOUT_MS, (signal) => rt.notify?.(notice, { signal }));
  } catch (error) {
    const failures = (stored.failures ?? 0) + 1;
    const cause = describeError(error).replace(LINK_SIGNATURE, "…");
    rt.log("warn", "A notice was not delivered, and will be tried again.", { notice: id, cause });
    await commit([
      ...keep({ ...stored, failures }, rt.now() + backoff(failures, RETRY_MS.first, RETRY_MS.max)),
      unclaim,
    ]);
    return;
  }
  await commit([...forget(id), unclaim]);
}

/** Resolves to nothing if the approval has closed meanwhile. */
async function complete(rt: Runtime, stored: Queued): Promise<Notice | undefined> {
  if (stored.kind === "alert") return { kind: "alert", id: stored.id, text: stored.text };
  const { id, approvalId, to } = stored;
  try {
    const { run, call, approval } = await findOpenApproval(rt, approvalId);
    const link = linkFor(rt, { approvalId, person: to });
    return {
      kind: "approval",
      id,
      to,
      person: rt.app.people[to] ?? {},
      link,
      approval: approvalView(run.state, call, approval),
    };
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}
