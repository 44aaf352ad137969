import { bytesToHex } from "@noble/hashes/utils.js";
import { stringify } from "safe-stable-stringify";
import { z } from "zod";
import { SECOND } from "../src/util/duration.ts";
import { hmacSha256 } from "../src/util/hash.ts";
import type { Log } from "../src/util/log.ts";
import { describeError, shorten, utf8 } from "../src/util/text.ts";
import { JobQueue } from "./embedded-queue.ts";
import type { BelayEvent } from "./events.ts";

export interface DriverOptions {
  /** Makes a request to the app. */
  call(request: Request): Promise<Response>;
  now(): number;
  log: Log;
}

export interface Driver {
  /** The part of Inngest's API that the SDK uses: it takes events, checkpoints and the app's functions. */
  fetch: typeof fetch;
  signingKey: string;
  /** Whether no function is running or queued. */
  idle(): boolean;
  stop(): void;
}

/** Later wakes get no timer, since a waiting run must hold nothing. The sweep finds them. */
const TIMER_HORIZON_MS = 15 * SECOND;
/** For functions that have no limit of their own. */
const DEFAULT_LIMIT = 25;

const limit = z.object({ key: z.string(), limit: z.number() });
const registration = z.object({
  functions: z.array(
    z.object({
      id: z.string(),
      steps: z.object({ step: z.object({ runtime: z.object({ url: z.string() }) }) }),
      concurrency: limit.optional(),
      throttle: z.object({ limit: z.number(), period: z.string() }).optional(),
    }),
  ),
});

/**
 * Stands in for the Inngest server on one machine, over the SDK's own wire protocol. It remembers
 * nothing: what it drops, in a crash or on an error, is still due in the store, and is woken again.
 */
export function embeddedDriver({ call, now, log }: DriverOptions): Driver {
  const key = bytesToHex(crypto.getRandomValues(new Uint8Array(32)));
  const targets = new Map<string, { url: string; queue: JobQueue }>();
  const timers = new Set<ReturnType<typeof setTimeout>>();
  let stopped = false;

  function register(body: unknown): void {
    const queues = new Map<string, JobQueue>();
    for (const { id, steps, concurrency, throttle } of registration.parse(body).functions) {
      const startEveryMs = throttle && (Number.parseFloat(throttle.period) * SECOND) / throttle.limit;
      const shared = concurrency?.key ?? id;
      const queue = queues.get(shared) ?? new JobQueue(concurrency?.limit ?? DEFAULT_LIMIT, startEveryMs);
      queues.set(shared, queue);
      targets.set(id, { url: steps.step.runtime.url, queue });
    }
  }

  function accept(event: BelayEvent): void {
    const delay = (event.ts ?? 0) - now();
    // An event that names no function of the app is for a user's own, and here there are none.
    if (stopped || !targets.has(event.data.to) || delay > TIMER_HORIZON_MS) return;
    // Through a timer even when it is due, so that the function does not run inside the sender's step.
    const timer = setTimeout(
      () => {
        timers.delete(timer);
        enqueue(event, event.data.to.endsWith("-start"));
      },
      Math.max(0, delay),
    );
    timers.add(timer);
  }

  function enqueue(event: BelayEvent, isStart: boolean): void {
    const { to, runId, agent, noticeId } = event.data;
    const target = targets.get(to);
    if (!target || stopped) return;
    const run = async (): Promise<void> => {
      try {
        if (!(await invoke(target.url, event))) enqueue(event, false);
      } catch (error) {
        log("warn", "A function failed. The sweep will start it again.", {
          to,
          runId,
          agent,
          cause: describeError(error),
        });
      }
    };
    target.queue.add({ key: runId ?? noticeId ?? to, isStart, run });
  }

  /** Starts a fresh function run. Resolves to false if its request ended before it did. */
  async function invoke(url: string, event: BelayEvent): Promise<boolean> {
    const id = crypto.randomUUID();
    // With fn_id and qi_id the SDK checkpoints, and so takes many steps in one request.
    const ctx = { run_id: id, fn_id: id, qi_id: id, attempt: 0, stack: { stack: [], current: 0 } };
    // The SDK checks the signature against the body with its keys sorted.
    const body = stringify({ event, events: [event], steps: {}, ctx, version: 2 }) ?? "";
    const time = Math.round(Date.now() / SECOND);
    const signature = bytesToHex(await hmacSha256(utf8(key), utf8(`${body}${time}`)));
    const headers = { "content-type": "application/json", "x-inngest-signature": `t=${time}&s=${signature}` };
    const response = await call(new Request(url, { method: "POST", headers, body }));
    if (!response.ok) throw new Error(`HTTP ${response.status}: ${shorten(await response.text(), 500)}`);
    const reply: unknown = await response.json();
    if (response.status === 200) return true;
    const last = (reply as { op: string; error?: unknown }[]).at(-1);
    if (last?.error) throw last.error;
    return last?.op === "RunComplete";
  }

  return {
    signingKey: `signkey-embedded-${key}`,
    async fetch(url, init) {
      const path = new URL(url instanceof Request ? url.url : url).pathname;
      const body = (): unknown => JSON.parse(String(init?.body));
      if (path === "/fn/register") register(body());
      else if (path.startsWith("/e/")) (body() as BelayEvent[]).forEach(accept);
      else if (!path.startsWith("/v1/checkpoint/"))
        return Response.json({ error: "Not found" }, { status: 404 });
      return Response.json({ status: 200, ids: [] });
    },
    idle: () => [...targets.values()].every(({ queue }) => queue.idle),
    stop() {
      stopped = true;
      for (const timer of timers) clearTimeout(timer);
      for (const { queue } of targets.values()) queue.clear();
    },
  };
}
