import type { Stored } from "./books.ts";
import { MODEL_BEHAVIOURS } from "./provider.ts";
import { TRIES } from "./service.ts";
import { SHAPES } from "./shapes.ts";
import type { World } from "./world.ts";

const each = <const A extends string, const B extends string>(firsts: readonly A[], seconds: readonly B[]) =>
  firsts.flatMap((first) => seconds.map((second) => `${first} ${second}` as const));
const namesIn = <Table extends object>(table: Table) => Object.keys(table) as (keyof Table & string)[];

/** What the schedules must reach, for the assertions to mean anything. */
export const SITUATIONS = [
  ...each(
    ["commit:", "read:", "blob:", "tool:", "hook:", "model:", "notify:", "signal:"],
    ["crash before", "crash after", "pause before", "pause after"],
  ),
  ...each(["commit:", "read:", "blob:"], ["lost reply", "lost reply, then pause", "outage"]),
  ...each(["hook:", "notify:", "signal:"], ["lost reply"]),
  ...each(["wake:"], ["lost", "delayed", "repeated"]),
  "clock: pause before",
  ...each(["read", "idempotent", "write"], namesIn(TRIES)),
  ...each(["recheck"], ["passes", "skips", "throws"]),
  ...each(["the model"], namesIn(MODEL_BEHAVIOURS)),
  ...each(["api:", "webhook:"], ["a redelivery is recognised"]),

  "a wake finds the lease held",
  "a commit meets another's lease",
  "a replaced worker tries to commit",
  "an arrival gets in before a commit",
  "a resent commit has been forgotten",
  "a run is taken over",
  "a run is taken over by a host whose clock differs",

  "a crashed worker's write lands",
  "a write is too late to start",
  "the service knows a key",
  "a key grows too old to send again",
  "reconcile misses a write that is under way",
  ...each(["a write is confirmed by"], ["reconcile", "a late reply", "a person"]),
  ...each(["a write is cleared by"], ["reconcile", "a person"]),
  "a landed write is reported as uncertain",
  ...each(["limit:"], ["a worker is paused between its check and its request", "a person answers too early"]),
  "a write lands twice under one of those limits",

  "the day refuses a reservation",
  "the operator is alerted",
  "runs share a day that is nearly spent",
  ...each(["a run stops at"], ["budget.usd", "budget.turns", "budget.toolCalls", "budget.time"]),

  ...each(["decided:"], ["approve", "deny", "edit", "happened", "not_happened"]),
  ...each(["decision refused:"], ["closed", "forbidden", "digest_mismatch", "already_decided"]),
  "a decision needs others",
  ...each(["more of a budget is"], ["granted", "denied"]),
  ...each(["code", "reviewer"], ["passes", "fails", "throws"]),
  "an event joins a run",
  "an event is handed on to the next run",
  "a transcript is compacted",
  "a payload is given back",
  "a table is decided",
  "a row is unticked",
  "an item is tried again by another run",
  "a decision comes after the expiry",
  ...each(["a call runs"], ["with one approval", "with a quorum", "as edited"]),
  ...each(
    ["a cancel", "a message"],
    ["comes during a model call", "comes during a tool call", "comes in a wait"],
  ),

  ...each(
    ["a call ends as"],
    ["done", "failed", "refused", "denied", "expired", "skipped", "over_budget", "unknown"],
  ),
  ...each(
    ["a run waits for"],
    ["approval", "outcome", "retry", "model", "budget", "child", "sleep", "event"],
  ),
  ...each(["a run ends as"], ["succeeded", "failed", "stopped", "cancelled"]),
  ...each(namesIn(SHAPES), ["succeeds"]),
  ...each(["a child ends as"], ["succeeded", "failed", "stopped", "cancelled"]),
  "a run still waits once faults have stopped",
] as const;

export type Situation = (typeof SITUATIONS)[number];

const DURING = {
  "model.requested": "comes during a model call",
  "call.started": "comes during a tool call",
  "run.parked": "comes in a wait",
} as const;

/** Counts what shows only in a journal. No assertion rests on it. */
export function noteSituations(world: World, journal: Stored[]): void {
  const reach = (situation: string): unknown => world.reached.add(situation as Situation);
  const witness = (by: string): string => (by === "reconcile" || by === "a late reply" ? by : "a person");
  for (const [index, { entry, storedAt }] of journal.entries()) {
    const last = journal[index - 1];
    const during = last && DURING[last.entry.type as keyof typeof DURING];
    if (entry.type === "cancel.requested" && during) reach(`a cancel ${during}`);
    if (entry.type === "message.received" && during) reach(`a message ${during}`);
    if (entry.type === "run.parked") reach(`a run waits for ${entry.for}`);
    if (entry.type === "call.cleared") reach(`a write is cleared by ${witness(entry.by)}`);
    if (entry.type === "call.delayed" && entry.cause.includes("too slow"))
      reach("a write is too late to start");
    if (entry.type === "call.unknown" && entry.cause.includes("23 hours"))
      reach("a key grows too old to send again");
    if (entry.type === "worker.lost" && last) {
      reach("a run is taken over");
      if (entry.at - storedAt - (last.entry.at - last.storedAt) > 4000)
        reach("a run is taken over by a host whose clock differs");
    }
    if (entry.type === "call.finished") {
      reach(`a call ends as ${entry.outcome}`);
      if (entry.confirmedBy) reach(`a write is confirmed by ${witness(entry.confirmedBy)}`);
    }
    if (entry.type === "context.compacted") reach("a transcript is compacted");
    if (entry.type === "step.weighed" && !entry.used) reach("a payload is given back");
    if (entry.type === "child.ended") reach(`a child ends as ${entry.status}`);
    if (entry.type === "run.ended") {
      reach(`a run ends as ${entry.status}`);
      if (entry.status === "succeeded" && !Object(journal[0]?.entry).parent)
        reach(`${world.schedule.shape} succeeds`);
      const limit = /budget\.(usd|turns|toolCalls|time)/.exec(entry.reason ?? "");
      if (limit) reach(`a run stops at ${limit[0]}`);
    }
  }
}
