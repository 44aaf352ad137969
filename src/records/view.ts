import { z } from "zod";
import { fromNanos } from "../budget/money.ts";
import { type Ending, runLimits, wait } from "../run/entries.ts";
import type { RunState } from "../run/state.ts";
import { trigger } from "../triggers/trigger.ts";
import { iso } from "../util/text.ts";
import { acceptanceOf } from "./acceptance.ts";
import { reportOf } from "./report.ts";
import { acceptance, runReport } from "./report-schema.ts";

export const runStatus = z.enum([
  "queued",
  "running",
  "waiting",
  "succeeded",
  "failed",
  "stopped",
  "cancelled",
]);
export type RunStatus = z.infer<typeof runStatus>;

/** A run as the API shows it. */
export const runView = z.object({
  id: z.string(),
  agent: z.string(),
  status: runStatus,
  output: z
    .unknown()
    .describe("Text, or JSON that fits the agent's `output`. Null unless the run succeeded."),
  reason: z.string().nullable().describe("Why the run failed or was stopped."),
  waiting: wait.extend({ until: z.string() }).nullable(),
  paused: z
    .object({ agent: z.string(), by: z.string(), at: z.string() })
    .optional()
    .describe("From GET /runs/{id}, while an open run's agent, or that of a child, is paused."),
  usage: z.object({
    usd: z.number().nullable().describe("Null if the model's price is unknown."),
    estimated: z
      .boolean()
      .describe("Whether `usd` holds the worst case of a call whose usage was never reported."),
    turns: z.number(),
    toolCalls: z.number(),
    inputTokens: z.number(),
    outputTokens: z.number(),
    workMs: z.number(),
  }),
  budget: runLimits.describe(
    "As it was at the start, with what people have granted. Time is in milliseconds.",
  ),
  report: runReport,
  acceptance: acceptance.nullable(),
  shown: z.record(z.string(), z.unknown()).describe("What its capabilities show, such as `plan`."),
  children: z.array(z.object({ id: z.string(), role: z.string(), status: runStatus })),
  artifacts: z.number().describe("How many files it has."),
  trigger,
  context: z.unknown(),
  thread: z.string().optional().describe("A digest of its thread's key."),
  startedBy: z.string().optional().describe("The token that started it."),
  dismissed: z.boolean(),
  createdAt: z.string(),
  endedAt: z.string().nullable(),
});
export type RunView = z.infer<typeof runView>;

export const statusOf = ({ ended, parked, begun }: RunState): RunStatus =>
  ended?.status ?? (parked ? "waiting" : begun ? "running" : "queued");

export function viewOf(state: RunState): RunView {
  const { created, ended, parked, granted } = state;
  const { nanos, ...used } = state.used;
  const limit = (name: keyof typeof granted): number => created.budget[name] + granted[name];
  return {
    id: created.runId,
    agent: created.agent,
    status: statusOf(state),
    output: outputOf(ended),
    reason: ended?.reason ?? null,
    waiting: parked ? { for: parked.for, reason: parked.reason, until: iso(parked.until) } : null,
    usage: { usd: nanos === null ? null : fromNanos(nanos), ...used },
    budget: { usd: limit("usd"), turns: limit("turns"), toolCalls: limit("toolCalls"), time: limit("time") },
    report: reportOf(state),
    acceptance: acceptanceOf(state) ?? null,
    shown: shownOf(state),
    children: state.children.map(({ runId, role, ended, needs }) => ({
      id: runId,
      role,
      status: ended?.status ?? (needs?.length ? "waiting" : "running"),
    })),
    artifacts: state.files.size,
    trigger: created.trigger,
    context: created.context,
    thread: created.thread,
    startedBy: "by" in created.trigger ? created.trigger.by : undefined,
    dismissed: state.dismissed,
    createdAt: iso(created.at),
    endedAt: ended ? iso(ended.at) : null,
  };
}

export const outputOf = (ending?: Ending): unknown =>
  ending?.result === undefined ? (ending?.output ?? null) : ending.result;

/** A run's output for a person to read. */
export function outputText({ output }: RunView): string {
  if (output === null) return "";
  return typeof output === "string" ? output : JSON.stringify(output, null, 2);
}

export function shownOf({ values }: RunState): Record<string, unknown> {
  return Object.fromEntries([...values].flatMap(([key, { value, shown }]) => (shown ? [[key, value]] : [])));
}
