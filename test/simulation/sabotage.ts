import type { Entry } from "../../src/index.ts";
import { keys } from "../../src/storage/keys.ts";
import type { Change, Check } from "../../src/storage/store.ts";
import { SECOND } from "../../src/util/duration.ts";
import type { Schedule } from "./schedule.ts";
import type { Sabotage } from "./storage.ts";
import type { Assertion } from "./world.ts";

const withoutChecks =
  (drop: (check: Check) => boolean): Sabotage =>
  (commit) => ({ ...commit, checks: commit.checks.filter((check) => !drop(check)) });

const withChanges =
  (edit: (change: Change) => Change | []): Sabotage =>
  (commit) => ({ ...commit, changes: commit.changes.flatMap(edit) });

const withEntries = (edit: (entry: Entry) => Entry): Sabotage =>
  withChanges((change) =>
    change.op === "append"
      ? { ...change, items: change.items.map((line) => JSON.stringify(edit(JSON.parse(line)))) }
      : change,
  );

/** Takes an entry's place and means nothing, so that the journal keeps the length that its writer expects. */
const blank = ({ v, at }: Entry): Entry => ({ v, at, type: "call.cleared", call: "none", by: "nobody" });

const losing = (type: Entry["type"]): Sabotage =>
  withEntries((entry) => (entry.type === type ? blank(entry) : entry));

/** Ways to break one safeguard from outside the engine, each with the assertion that must notice. */
export const SABOTAGES: {
  breaks: string;
  trips: Assertion;
  sabotage: Sabotage;
  given?: Partial<Schedule>;
}[] = [
  {
    breaks: "the lease check",
    trips: "only the lease holder writes",
    sabotage: withoutChecks(({ key }) => /:(holder|lease)$/.test(key)),
  },
  { breaks: "the intent record", trips: "no write lands twice", sabotage: losing("call.started") },
  {
    breaks: "the time by which a write settles",
    trips: "a write lands before it settles",
    sabotage: withEntries((entry) =>
      entry.type === "call.started" && entry.write
        ? { ...entry, write: { ...entry.write, settlesAt: entry.write.settlesAt - 15 * SECOND } }
        : entry,
    ),
  },
  {
    breaks: "the run's reservation",
    given: { budget: { usd: 0.02, turns: 30, toolCalls: 100, time: "15m", ask: false, usdPerDay: null } },
    trips: "a run keeps to its budget",
    sabotage: withEntries((entry) => (entry.type === "model.requested" ? { ...entry, usd: 0 } : entry)),
  },
  {
    breaks: "the day's reservation",
    trips: "a day keeps to its budget",
    sabotage: withChanges((change) => (change.op === "add" ? { ...change, limit: undefined } : change)),
  },
  {
    breaks: "the record that a try may have landed",
    trips: "a key is sent again unchanged and in time",
    sabotage: withEntries((entry) =>
      entry.type === "call.delayed" ? { ...entry, mayHaveLanded: false } : entry,
    ),
  },
  {
    breaks: "the quorum",
    trips: "a gated call has its approval",
    sabotage: withEntries((entry) => (entry.type === "approval.requested" ? { ...entry, quorum: 1 } : entry)),
  },
  {
    breaks: "the check for unread arrivals",
    trips: "nothing starts after a cancel",
    sabotage: withoutChecks(({ is }) => is === "length"),
  },
  {
    breaks: "a person's answer on an outcome",
    trips: "the report is true",
    sabotage: withEntries((entry) =>
      entry.type === "approval.decided" && entry.decision === "not_happened"
        ? { ...entry, decision: "happened" }
        : entry,
    ),
  },
  {
    breaks: "deduplication",
    trips: "an event has one run",
    sabotage: withoutChecks(({ key }) => key.startsWith("once:")),
  },
  {
    breaks: "the claim on an item",
    given: { shape: "bulk work" },
    trips: "no write lands twice",
    sabotage: withChanges((change) => (change.key.startsWith("item:") ? [] : change)),
  },
  {
    breaks: "the purse that a workflow's children share",
    given: { shape: "a workflow of agents" },
    trips: "a run keeps to its budget",
    sabotage: withEntries((entry) =>
      entry.type === "run.created" && entry.parent
        ? { ...entry, parent: { ...entry.parent, payers: [] } }
        : entry,
    ),
  },
  {
    breaks: "a child's report to its parent",
    given: { shape: "subagents" },
    trips: "the report is true",
    sabotage: withEntries((entry) =>
      entry.type === "child.ended" ? { ...entry, report: { ...entry.report, done: [] } } : entry,
    ),
  },
  {
    breaks: "a reviewer's verdict",
    given: { shape: "a checked agent" },
    trips: "a run succeeds only if its checks pass",
    sabotage: withEntries((entry) =>
      entry.type === "child.ended" ? { ...entry, result: { passed: true } } : entry,
    ),
  },
  {
    breaks: "the hold on a thread",
    given: { shape: "a thread" },
    trips: "a thread has one open run",
    sabotage: withoutChecks(({ key }) => key.startsWith("thread:")),
  },
  {
    breaks: "the keeping of an early payload",
    trips: "a payload is used once",
    given: { shape: "a workflow that waits" },
    sabotage: withChanges((change) => (change.key.startsWith(keys.letter("")) ? [] : change)),
  },
  { breaks: "the record of a result", trips: "a call gets one result", sabotage: losing("call.finished") },
  {
    breaks: "the due index",
    trips: "every run ends or waits on a named thing",
    sabotage: withChanges((change) => (change.key === keys.dueRuns ? [] : change)),
  },
  {
    breaks: "the deletion of a sealed journal",
    trips: "an ended run is sealed",
    sabotage: withChanges((change) =>
      change.op === "delete" && change.key.endsWith(":journal") ? [] : change,
    ),
  },
  {
    breaks: "the record of a model request",
    trips: "only storage errors escape the engine",
    sabotage: losing("model.requested"),
  },
];
