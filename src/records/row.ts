import { z } from "zod";
import { fromNanos } from "../budget/money.ts";
import type { RunState } from "../run/state.ts";
import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import type { Change } from "../storage/store.ts";
import { cutAfter } from "../util/cut.ts";
import { iso, shorten } from "../util/text.ts";
import { acceptanceOf } from "./acceptance.ts";
import { asKept, redactRecord } from "./redaction.ts";
import { reportOf } from "./report.ts";
import { acceptanceStatus } from "./report-schema.ts";
import { runStatus, statusOf } from "./view.ts";

/** A run in brief: what is listed and searched. A child run has none. */
export const runRow = z.object({
  id: z.string(),
  agent: z.string(),
  status: runStatus,
  createdAt: z.string(),
  endedAt: z.string().optional(),
  trigger: z.string().describe("Its kind, name and id."),
  input: z.string().describe("Its start, as for `context` and `result`."),
  context: z.string().optional(),
  result: z.string().optional().describe("The output, or why it ended or waits."),
  usd: z.number().nullable(),
  acceptance: acceptanceStatus.optional(),
  attention: z.string().optional().describe("Why it is in the inbox."),
  thread: z.string().optional().describe("A digest of its thread's key."),
});
export type RunRow = z.infer<typeof runRow>;

const CHARS = 200;
/** What `asData` puts before a payload, and a schedule before its input. */
const PREAMBLE = /^An event.*\n<payload>\n|^This is the scheduled run.*\n*/;

export function rowOf(rt: Runtime, state: RunState): RunRow {
  const { created, ended, parked, used } = state;
  const { trigger } = created;
  const brief = (text: string | undefined): string | undefined =>
    text
      ? shorten(
          redactRecord(rt, text.slice(0, cutAfter(text, 10 * CHARS, asKept({ rt })))).replace(/\s+/g, " "),
          CHARS,
        )
      : undefined;
  const context = JSON.stringify(created.context);
  const acceptance = acceptanceOf(state)?.status;
  const isPending = acceptance === "pending" && !state.dismissed;
  return {
    id: created.runId,
    agent: created.agent,
    status: statusOf(state),
    createdAt: iso(created.at),
    endedAt: ended && iso(ended.at),
    trigger: [trigger.kind, "name" in trigger && trigger.name, "id" in trigger && trigger.id]
      .filter(Boolean)
      .join(" "),
    input: brief(created.input.text.replace(PREAMBLE, "").replace(/\n<\/payload>$/, "")) ?? "",
    context: context === "{}" ? undefined : brief(context),
    result: brief(ended?.reason ?? (ended?.result === null ? undefined : ended?.output) ?? parked?.reason),
    usd: used.nanos === null ? null : fromNanos(used.nanos),
    acceptance,
    attention: brief(firstNeed(state) ?? (isPending ? "It waits to be accepted." : undefined)),
    thread: created.thread,
  };
}

function firstNeed(state: RunState): string | undefined {
  if (state.ended ? state.dismissed : !state.parked) return undefined;
  const needs = reportOf(state).needsYou.filter(({ approvalId }) => !approvalId);
  return (needs.find(({ kind }) => ["failed", "stopped", "blocked", "outcome"].includes(kind)) ?? needs[0])
    ?.message;
}

/** Keeps a run's row up to date. An ended run's waits its turn for the archive. */
export function rowChanges(rt: Runtime, state: RunState): Change[] {
  const {
    created: { runId, parent },
    ended,
  } = state;
  if (parent) return [];
  const row = rowOf(rt, state);
  const changes: Change[] = [
    { op: "set", key: keys.row(runId), value: JSON.stringify(row) },
    { op: row.attention === undefined ? "remove" : "insert", key: keys.attention, member: runId },
  ];
  if (ended) changes.push({ op: "schedule", key: keys.finished, member: runId, at: ended.at });
  return changes;
}

export const listRun = (runId: string): Change => ({ op: "insert", key: keys.runs, member: runId });

export const unlistRun = (runId: string): Change[] => [
  { op: "delete", key: keys.row(runId) },
  { op: "remove", key: keys.runs, member: runId },
  { op: "remove", key: keys.attention, member: runId },
  { op: "remove", key: keys.finished, member: runId },
];
