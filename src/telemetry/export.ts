import { TryLater } from "../channels/channel.ts";
import { CLAIM_MS, type Job, type Queued } from "../channels/queue.ts";
import { redactRecord } from "../records/redaction.ts";
import { tracePages } from "../records/trace.ts";
import { type Entry, parseEntry } from "../run/entries.ts";
import { patiently } from "../run/lease.ts";
import type { RunState } from "../run/state.ts";
import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import { type Change, newCommit } from "../storage/store.ts";
import { DAY, MINUTE, SECOND } from "../util/duration.ts";
import { describeError, shorten } from "../util/text.ts";
import { backoff, jitter } from "../util/time.ts";
import { batchesOf } from "./batches.ts";
import { encodeRequest, encodeSpan } from "./otlp.ts";
import { post } from "./post.ts";
import type { TelemetrySettings } from "./settings.ts";

type SpansJob = Extract<Job, { kind: "spans" }>;

/** The job's id, the token that its claim holds, and when that was taken. */
interface Claim {
  id: string;
  token: string;
  at: number;
}

const RETRY_MS = { first: 2 * SECOND, max: 15 * MINUTE };
const GIVE_UP_AFTER_MS = DAY;
/** A claim is renewed after this, and a huge run's further batches are left to the next request. */
const SLICE_MS = 10 * SECOND;
const MAX_CONTENT_CHARS = 16_000;

/** For the commit that ends a run. That is applied once, however often the step is tried. */
export const spansJobs = (rt: Runtime, { created: { runId, agent }, continued }: RunState): Job[] =>
  rt.telemetry ? [{ kind: "spans", runId, agent, ending: continued.length }] : [];

/** Sends the spans of a run that has ended. Resolves to when to go on, if that is needed. */
export async function exportSpans(
  rt: Runtime,
  claim: Claim,
  job: SpansJob,
  { queuedAt, failures }: Queued,
): Promise<number | undefined> {
  if (!rt.telemetry) return undefined;
  try {
    return (await sendBatches(rt, rt.telemetry, claim, job)) ? undefined : rt.now();
  } catch (error) {
    const now = rt.now();
    const fields = { runId: job.runId, agent: job.agent, cause: describeError(error) };
    if (now - queuedAt > GIVE_UP_AFTER_MS) {
      rt.log("error", "A run's spans could not be exported in a day, and are dropped.", fields);
      return undefined;
    }
    if (failures === 0) rt.log("warn", "A run's spans were not exported, and will be tried again.", fields);
    const told = error instanceof TryLater ? Math.min(error.afterMs, DAY) : 0;
    return now + jitter(told > 0 ? told : backoff(failures + 1, RETRY_MS.first, RETRY_MS.max));
  }
}

/** False if some are left. */
async function sendBatches(
  rt: Runtime,
  settings: TelemetrySettings,
  claim: Claim,
  { runId, agent, ending }: SpansJob,
): Promise<boolean> {
  const key = keys.spansSent(claim.id);
  let sent = Number((await rt.store.read({ values: [key] })).values[0] ?? 0);
  const clean = settings.withContent ? (text: string) => cleanText(rt, text) : undefined;
  const resource = { "service.name": rt.app.name, ...settings.resource };
  const batches = batchesOf(whileClaimed(rt, claim, await tracePages(rt, runId)), {
    ending,
    sent,
    encode: (span, run) => encodeSpan(span, run, clean),
  });
  for await (const { spans, isLast } of batches) {
    const cause = await post(settings, encodeRequest(resource, spans));
    if (cause) rt.log("error", "Spans were refused, and are dropped.", { runId, agent, cause });
    if (isLast) break;
    sent += spans.length;
    await renew(rt, claim, { op: "set", key, value: String(sent), ttlMs: 3 * DAY });
    if (rt.now() - claim.at > SLICE_MS) return false;
  }
  return true;
}

/** Reading a huge journal can outlast a claim, and a second worker would send the same spans. */
async function* whileClaimed(
  rt: Runtime,
  claim: Claim,
  pages: AsyncIterable<string[]>,
): AsyncIterable<Entry[]> {
  let renewedAt = claim.at;
  for await (const page of pages) {
    if (rt.now() - renewedAt > SLICE_MS) {
      renewedAt = rt.now();
      await renew(rt, claim);
    }
    yield page.map(parseEntry);
  }
}

async function renew(rt: Runtime, { id, token }: Claim, ...changes: Change[]): Promise<void> {
  const key = keys.noticeClaim(id);
  const commit = newCommit(
    [{ op: "set", key, value: token, ttlMs: CLAIM_MS }, ...changes],
    [{ is: "equal", key, value: token }],
  );
  if ((await patiently(rt, () => rt.store.commit(commit))) !== "applied")
    throw new Error("The export outlasted its claim.");
}

const cleanText = (rt: Runtime, text: string): string =>
  shorten(redactRecord(rt, rt.redact(text)), MAX_CONTENT_CHARS).toWellFormed();
