import { z } from "zod";
import type { Effects } from "../run/lease.ts";
import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import type { Change } from "../storage/store.ts";
import { SECOND } from "../util/duration.ts";
import { shortDigest } from "../util/hash.ts";
import { occasion } from "./channel.ts";

/** Longer than a send may take, so that the sweep leaves one that is under way alone. */
export const CLAIM_MS = 30 * SECOND;

/** `person` is set where only that approver receives it. */
const route = z.discriminatedUnion("via", [
  z.object({ via: z.literal("notify"), person: z.string().optional() }),
  z.object({ via: z.literal("email"), address: z.string(), person: z.string().optional() }),
  z.object({
    via: z.literal("slack"),
    channel: z.string(),
    threadTs: z.string().optional(),
    /** A member who gets it if the app can't post there. */
    otherwise: z.string().optional(),
    person: z.string().optional(),
  }),
  z.object({ via: z.literal("webhook"), url: z.string() }),
]);
export type Route = z.infer<typeof route>;

/** A notice as it is stored: by reference, and without a link, which is made when it is sent. */
const job = z.discriminatedUnion("kind", [
  z.object({
    kind: z.literal("approval"),
    approvalId: z.string(),
    occasion,
    route,
  }),
  /** Brings the Slack cards of an approval up to date. */
  z.object({ kind: z.literal("cards"), approvalId: z.string() }),
  z.object({ kind: z.literal("report"), runId: z.string(), route }),
  /** Not a notice, but done as surely: exports the spans up to one of a run's ends, counted from 0. */
  z.object({ kind: z.literal("spans"), runId: z.string(), agent: z.string(), ending: z.number() }),
  /** Alerts with one `flood` name share a limit. `about` tells equal texts apart. */
  z.object({
    kind: z.literal("alert"),
    text: z.string(),
    about: z.string(),
    flood: z.string().optional(),
    route,
  }),
]);
export type Job = z.infer<typeof job>;

/** `nonce` shows that a job was queued again while it was being done. */
export const queued = z.object({ job, queuedAt: z.number(), failures: z.number(), nonce: z.string() });
export type Queued = z.infer<typeof queued>;

/** By its id an export gets a queue of its own, so that a collector that hangs holds up no notice. */
const SPANS_PREFIX = "spans-";
export const isSpansId = (id: string): boolean => id.startsWith(SPANS_PREFIX);
const idOf = (each: Job): string => `${each.kind === "spans" ? SPANS_PREFIX : ""}${shortDigest(each)}`;

/** What a commit must change, and then signal, for these jobs to be done at least once. */
export function queueJobs(rt: Runtime, jobs: Job[]): Effects {
  const now = rt.now();
  const byId = [...new Map(jobs.map((each) => [idOf(each), each]))];
  return {
    changes: byId.flatMap(([id, each]) =>
      keepJob(id, { job: each, queuedAt: now, failures: 0, nonce: crypto.randomUUID() }, now + CLAIM_MS),
    ),
    signals: byId.map(([noticeId]) => ({ kind: "notice", noticeId })),
  };
}

export const keepJob = (id: string, value: Queued, dueAt: number): Change[] => [
  { op: "set", key: keys.notice(id), value: JSON.stringify(value) },
  { op: "schedule", key: keys.dueNotices, member: id, at: dueAt },
];
