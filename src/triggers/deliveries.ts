import { z } from "zod";
import { asKept } from "../records/redaction.ts";
import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import type { Change, Check } from "../storage/store.ts";
import { newCommit } from "../storage/store.ts";
import { gathering } from "../util/batches.ts";
import { DAY, MINUTE } from "../util/duration.ts";
import { Refusal } from "../util/refusal.ts";
import { describeError, iso, shorten } from "../util/text.ts";
import { withTimeout } from "../util/time.ts";
import { type Outcome, storedOutcome } from "./outcome.ts";

const source = z.object({
  kind: z.enum(["webhook", "cron", "event"]),
  name: z.string(),
  id: z.string().optional().describe("The sender's id, the event's id, or the slot."),
  topic: z.string().optional(),
});
export type Source = z.infer<typeof source>;

/** What became of a delivery, a slot or an event, as the API shows it. It holds nothing of the payload. */
export const deliveryRecord = storedOutcome.extend({
  id: z.string().describe("The record's own. Ids sort by age."),
  at: z.string(),
  trigger: source,
  runId: z.string().optional(),
});
export type DeliveryRecord = z.infer<typeof deliveryRecord>;

/** A list grows to `max` records, and is then cut to the latest `keep`. Junk has lists of its own. */
const SHELVES = { verified: { max: 300, keep: 200 }, unverified: { max: 30, keep: 20 } };
type Shelf = keyof typeof SHELVES;

/** For each webhook, in each process. Even a refused commit costs the store something. */
const UNVERIFIED_A_MINUTE = 10;
const MAX_REASON_CHARS = 400;
/** Slack waits three seconds in all. A record that takes longer than this is not waited for. */
const PATIENCE_MS = 300;
/** A counter needs an expiry, and this one must last as long as its list. */
const COUNT_LASTS_MS = 3650 * DAY;

/** What one process remembers between records. */
export interface RecordMemory {
  written: number;
  minute: number;
  unverified: Map<string, number>;
  /** By list. */
  appenders: Map<string, (items: string[]) => Promise<void>>;
}

/** Notes what became of something, and logs what the app's code threw. It never rejects. */
export async function recordOutcomes(
  rt: Runtime,
  trigger: Source,
  outcomes: readonly Outcome[],
  shelf: Shelf = "verified",
): Promise<void> {
  if (outcomes.length === 0 || (shelf === "unverified" && isFlood(rt, trigger.name))) return;
  const now = rt.now();
  const items = outcomes.map(({ agent, outcome, id: runId, by, reason, error }) => {
    if (outcome === "failed") {
      const fields = {
        trigger: trigger.name,
        agent,
        cause: describeError(error, asKept({ rt })),
        stack: Object(error).stack,
      };
      rt.log("error", "A trigger failed.", fields);
    }
    const record: DeliveryRecord = {
      id: recordId(rt, now),
      at: iso(now),
      trigger,
      agent,
      outcome,
      runId,
      by,
      reason: reason && shorten(reason, MAX_REASON_CHARS, asKept({ rt })),
    };
    return JSON.stringify(record);
  });
  try {
    await withTimeout(PATIENCE_MS, () => appenderFor(rt, trigger, shelf)(items));
  } catch (error) {
    rt.log("warn", "A delivery may not be on record.", {
      trigger: trigger.name,
      cause: describeError(error, asKept({ rt })),
    });
  }
}

const listKey = ({ kind, name }: Source, shelf: Shelf): string => keys.deliveries([kind, name, shelf]);

/** The count keeps one process's records in order within a millisecond. */
function recordId({ recordMemory }: Runtime, now: number): string {
  const hex = (number: number): string => number.toString(16).padStart(12, "0");
  return `dlv_${hex(now)}${hex(++recordMemory.written)}${crypto.randomUUID().slice(0, 8)}`;
}

function isFlood({ recordMemory: memory, now }: Runtime, name: string): boolean {
  const minute = Math.floor(now() / MINUTE);
  if (minute !== memory.minute) memory.unverified.clear();
  memory.minute = minute;
  const count = (memory.unverified.get(name) ?? 0) + 1;
  memory.unverified.set(name, count);
  return count > UNVERIFIED_A_MINUTE;
}

/** Records that come at once share a commit, and so don't contend for the list. */
function appenderFor(rt: Runtime, trigger: Source, shelf: Shelf): (items: string[]) => Promise<void> {
  const { appenders } = rt.recordMemory;
  const key = listKey(trigger, shelf);
  const appender =
    appenders.get(key) ?? gathering((items) => append(rt, key, SHELVES[shelf], items), SHELVES[shelf].keep);
  appenders.set(key, appender);
  return appender;
}

/** One commit, unless the list is full. */
async function append(
  { store }: Runtime,
  key: string,
  { max, keep }: (typeof SHELVES)[Shelf],
  items: string[],
): Promise<void> {
  const counter = keys.deliveryCount(key);
  const applies = async (checks: Check[], changes: Change[]): Promise<boolean> =>
    (await store.commit(newCommit(changes, checks))) === "applied";
  const adding = (added: string[]): Change[] => [
    { op: "add", key: counter, amount: added.length, limit: max, ttlMs: COUNT_LASTS_MS },
    { op: "append", key, items: added },
  ];
  const emptying = [key, counter].map((each): Change => ({ op: "delete", key: each }));
  // It comes round again only if another writer cut the list first.
  while (!(await applies([], adding(items)))) {
    const { length = 0, items: old = [] } =
      (await store.read({ lists: [{ key, from: 0, limit: max }] })).lists[0] ?? {};
    const latest = [...old, ...items].slice(-keep);
    if (await applies([{ is: "length", key, length }], [...emptying, ...adding(latest)])) return;
  }
}

/** The records of the app's triggers, or of those with one name, latest first. */
export async function listDeliveries(
  rt: Runtime,
  { trigger, limit, cursor }: { trigger?: string; limit: number; cursor?: string },
): Promise<{ items: DeliveryRecord[]; cursor: string | null }> {
  const named = (kind: Source["kind"], names: Iterable<string>): Source[] =>
    [...names].map((name) => ({ kind, name }));
  const all = [
    ...named("webhook", rt.hooks.keys()),
    ...named("cron", rt.schedules.keys()),
    ...named("event", rt.events.keys()),
  ];
  const sources = all.filter(({ name }) => trigger === undefined || name === trigger);
  if (trigger !== undefined && sources.length === 0) {
    const names = all.map(({ name }) => name).join(", ") || "none";
    throw new Refusal("not_found", `There is no such trigger. The triggers are: ${names}.`);
  }
  const read = sources.map((source) =>
    rt.store.read({
      lists: (["verified", "unverified"] as const).map((shelf) => ({
        key: listKey(source, shelf),
        from: 0,
        limit: SHELVES[shelf].max,
      })),
    }),
  );
  const records = (await Promise.all(read))
    .flatMap(({ lists }) => lists.flatMap(({ items }) => items))
    .map((item) => JSON.parse(item) as DeliveryRecord)
    .filter(({ id }) => cursor === undefined || id < cursor)
    .sort((a, b) => (a.id < b.id ? 1 : -1));
  const items = records.slice(0, limit);
  return { items, cursor: records.length > limit ? (items.at(-1)?.id ?? null) : null };
}
