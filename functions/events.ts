import { isSpansId } from "../src/channels/queue.ts";
import type { App } from "../src/definitions/app.ts";
import type { Signal } from "../src/runtime.ts";
import { shortDigest } from "../src/util/hash.ts";

export const RUN_WOKEN = "belay/run.woken";
export const NOTICE_QUEUED = "belay/notice.queued";
export const SLOT_DUE = "belay/slot.due";
export const HOUSEKEEPING_DUE = "belay/housekeeping.due";

/** An event names the one function that it is for, so that routing it takes no expression language. */
export interface BelayEvent {
  name: string;
  id?: string;
  ts?: number;
  data: { to: string; runId?: string; agent?: string; counted?: boolean; noticeId?: string; at?: number };
}

// Inngest joins the app's name and a function's id with a dash.
export const functionIds = {
  start: (agent: string) => `${agent}-start`,
  resume: (agent: string) => `${agent}-resume`,
  orphans: "orphans",
  notices: "notices",
  spans: "spans",
  sweep: "sweep",
  housekeeping: "housekeeping",
  schedules: "schedules",
  event: (name: string) => `on-${name.replace(/\W+/g, "-").slice(0, 40)}-${shortDigest(name).slice(0, 8)}`,
};

export const addressOf = (app: App, functionId: string): string => `${app.name}-${functionId}`;

export function eventFor(app: App, signal: Signal): BelayEvent {
  if (signal.kind === "schedules") {
    const { at, dedupeId } = signal;
    const to = addressOf(app, functionIds.schedules);
    return { name: SLOT_DUE, id: dedupeId && `${to}:${dedupeId}`, ts: at, data: { to, at } };
  }
  if (signal.kind === "housekeeping")
    return { name: HOUSEKEEPING_DUE, data: { to: addressOf(app, functionIds.housekeeping) } };
  if (signal.kind === "notice") {
    return {
      name: NOTICE_QUEUED,
      ts: signal.at,
      data: {
        to: addressOf(app, functionIds[isSpansId(signal.noticeId) ? "spans" : "notices"]),
        noticeId: signal.noticeId,
      },
    };
  }
  const { runId, agent, first, counted, at, dedupeId } = signal;
  const known = app.agents.some(({ name }) => name === agent);
  const to = known ? functionIds[first ? "start" : "resume"](agent) : functionIds.orphans;
  return { name: RUN_WOKEN, id: dedupeId, ts: at, data: { to: addressOf(app, to), runId, agent, counted } };
}
