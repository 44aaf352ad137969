import { z } from "zod";
import { terms } from "../approvals/rule.ts";
import { effect } from "../definitions/tool.ts";
import { taught } from "../lessons/taught.ts";
import { assistantMessage, tokenUsage } from "../model/model.ts";
import { outsideEntries } from "../outside/entries.ts";
import { identity } from "../people/identity.ts";
import { actions, need } from "../records/action.ts";
import { slackOrigin, trigger } from "../triggers/trigger.ts";
import { Refusal } from "../util/refusal.ts";
import { stepHeard, workflowEntries } from "../workflows/entries.ts";
import { changes, marks } from "./changes.ts";
import { content, entry, FORMAT_VERSION, fixed, preview, usd } from "./entry-parts.ts";

/** Only "done" happened, and only "unknown" may have. */
const outcome = z.enum([
  "done",
  "failed",
  "invalid",
  "refused",
  "no_approver",
  "denied",
  "expired",
  "skipped",
  "over_budget",
  "proposed",
  "unknown",
]);
export type Outcome = z.infer<typeof outcome>;

export const decision = z.enum(["approve", "deny", "happened", "not_happened", "answer"]);

/** May this call run? Did this write happen? What is the answer? May the run spend more? */
export const approvalKind = z.enum(["action", "outcome", "question", "budget"]);

export const closing = z.enum([
  "approved",
  "edited",
  "denied",
  "answered",
  "happened",
  "not_happened",
  "expired",
  "withdrawn",
]);
export type Closing = z.infer<typeof closing>;

export const runLimits = z.object({
  usd: z.number(),
  turns: z.number(),
  toolCalls: z.number(),
  time: z.number(),
});

/** The input of an approval of more budget. Time is in milliseconds. */
export const moreBudget = z.object({
  limit: runLimits.keyof(),
  used: z.number(),
  more: z.number(),
  reason: z.string(),
});
export type MoreBudget = z.infer<typeof moreBudget>;
export type RunLimit = MoreBudget["limit"];

const occurrence = {
  trigger,
  input: content,
  context: z.unknown(),
  slack: slackOrigin.optional(),
  changes: changes.optional(),
};

/** What a child run may spend. It is reserved from its parent. */
const grant = z.object({ usd: z.number(), turns: z.number(), toolCalls: z.number() });

const payer = z.object({
  runId: z.string(),
  agent: z.string(),
  usd: z.number(),
  dayKey: z.string().optional(),
});

const used = z.object({
  /** Null once a call of unknown price was made. */
  nanos: z.number().nullable(),
  /** Whether some of it is a reservation that was kept, for want of a report. */
  estimated: z.boolean(),
  turns: z.number(),
  toolCalls: z.number(),
  inputTokens: z.number(),
  outputTokens: z.number(),
  workMs: z.number(),
});
export type Used = z.infer<typeof used>;

/** What people have put into a run. `unplanned` counts all that they were asked but approvals of calls. */
const effort = z.object({
  reviewMs: z.number(),
  untimedReviews: z.number(),
  waitMs: z.number(),
  unplanned: z.number(),
});
export type Effort = z.infer<typeof effort>;

/** One of the calls that a single decision covers. */
const row = fixed.extend({ call: z.string(), item: z.string(), preview: preview.optional() });
export type Row = z.infer<typeof row>;

export const wait = z.object({
  for: z.enum(["approval", "outcome", "retry", "model", "budget", "child", "sleep", "event", "code"]),
  reason: z.string(),
  until: z.number(),
});
export type Wait = z.infer<typeof wait>;

const ending = z.object({
  status: z.enum(["succeeded", "failed", "stopped", "cancelled"]),
  output: z.string().optional(),
  /** The typed result, of which `output` is then the JSON text. */
  result: z.unknown().optional(),
  reason: z.string().optional(),
  /** What a run that failed as blocked did not have. */
  lacking: z.string().optional(),
  /** The limit that stopped it. */
  limit: runLimits.keyof().optional(),
  /** The workflow run whose money ran out, and its limit at the time. */
  emptied: z.object({ runId: z.string(), usd: z.number() }).optional(),
});
export type Ending = z.infer<typeof ending>;

/** Arrivals come from outside, at any time. Every other entry is written under the run's lease. */
const arrival = z.discriminatedUnion("type", [
  entry("message.received", { text: z.string(), by: z.string() }),
  /** A further event of the run's thread. */
  entry("event.received", { ...occurrence, from: identity.optional() }),
  /** `gently` is a parent that no longer needs the run. It still waits to learn of an unknown outcome. */
  entry("cancel.requested", { gently: z.boolean().optional(), by: z.string().optional() }),
  entry("approval.decided", {
    id: z.string(),
    by: z.string(),
    /** The token that it came with, where that is not `by`'s own. */
    token: z.string().optional(),
    reviewMs: z.number().optional(),
    decision,
    note: z.string().optional(),
    answer: z.string().optional(),
    /** The digests of a table's rows that are not approved. */
    except: z.array(z.string()).optional(),
    /** `approved` says whether the rule, applied to the new input, is met by the editor alone. */
    edit: fixed.extend({ approved: z.boolean() }).optional(),
  }),
  /** The mail that asks this approver was refused for good. */
  entry("approval.undelivered", { id: z.string(), person: z.string() }),
  entry("child.ended", {
    runId: z.string(),
    ...ending.shape,
    used,
    /** What it took from shared budgets, where its cost is unknown. */
    chargedNanos: z.number().optional(),
    /** Whether it, or a run below it, has used up what a fresh run would not get: an event, or an item's key. */
    isOnlyOnce: z.boolean().optional(),
    effort,
    report: actions.extend({ needsYou: z.array(need) }),
    changes,
    /** The hash that each exclusive file among its changes had when it began, or null if there was none. */
    began: z.record(z.string(), z.string().nullable()).optional(),
  }),
  /** What a child that is still open needs of people, in place of what it said before. */
  entry("child.needs", { runId: z.string(), needs: z.array(need) }),
  stepHeard,
  /** A write that had timed out returned after all. */
  entry("call.landed", { call: z.string(), result: content }),
]);

export const journalEntry = z.discriminatedUnion("type", [
  ...arrival.options,
  ...outsideEntries,
  ...workflowEntries,
  entry("run.created", {
    runId: z.string(),
    agent: z.string(),
    ...occurrence,
    /** Set as the trace is sealed, if the app's `redact` has changed the context. */
    contextRedacted: z.boolean().optional(),
    requester: identity.optional(),
    budget: runLimits,
    accept: z.literal("person").optional(),
    /** The names of the agent's checks. */
    checks: z.array(z.string()).optional(),
    /** Those that were active at its start. They hold to its end. */
    lessons: taught.optional(),
    /** For a workflow's run: a digest of its code. */
    code: z.string().optional(),
    /** A digest of the thread's key, and what its earlier runs did. */
    thread: z.string().optional(),
    earlier: z.array(z.string()).optional(),
    parent: z
      .object({
        runId: z.string(),
        call: z.string().optional(),
        /** Without one, the child is a whole run of its own agent, as a workflow's step. */
        role: z.string().optional(),
        depth: z.number(),
        /** The topmost run, where that is not the parent. */
        root: z.string().optional(),
        grant,
        tools: z.array(z.string()).optional(),
        /** For a workflow's question to its model. */
        instructions: z.string().optional(),
        /** The workflow runs above it, whose money it spends and whose bounds it keeps. */
        payers: z.array(payer).optional(),
        thread: z.string().optional(),
        itemFolder: z.string().optional(),
        steerers: z.array(identity),
        /** Digests of the writes that were done before a run above it was continued. */
        doneBefore: z.array(z.string()).optional(),
      })
      .optional(),
  }),
  entry("thread.recalled", { text: z.string() }),
  entry("run.parked", wait.shape),
  /** `redacted` is set as the trace is sealed, if the app's `redact` has changed any of it. */
  entry("run.ended", { ...ending.shape, redacted: z.boolean().optional() }),
  /** These three follow an end. */
  entry("run.continued", {
    by: z.string(),
    note: z.string().optional(),
    more: runLimits.partial(),
    outcomes: z.record(z.string(), z.enum(["happened", "not_happened"])),
  }),
  entry("job.marked", {
    by: z.string(),
    accepted: z.boolean(),
    note: z.string().optional(),
    reviewMs: z.number().optional(),
  }),
  entry("job.dismissed", { by: z.string() }),
  entry("worker.lost", { cause: z.string() }),
  /** A digest of the needs that its parent knows of. */
  entry("parent.told", { needs: z.string() }),

  /** By a call that then failed: its error can carry what its result would have. */
  entry("run.marked", { marks }),
  entry("hook.ran", { hook: z.string(), text: z.string().optional(), changes: changes.optional() }),
  /** `text` replaces all of the transcript but the input and the last `keep` messages. */
  entry("context.compacted", { keep: z.number(), text: z.string() }),
  /** Without a `call`, it reviews the model's answer. */
  entry("child.started", { call: z.string().optional(), runId: z.string(), role: z.string(), grant }),

  /** An answer with a `misfit` was not checked. With `feedback`, it goes back to the model. */
  entry("answer.judged", {
    misfit: z.string().optional(),
    result: z.unknown().optional(),
    checks: z
      .array(
        z.object({ name: z.string(), problem: z.string().optional(), inconclusive: z.boolean().optional() }),
      )
      .optional(),
    marks: marks.optional(),
    ms: z.number(),
    feedback: z.string().optional(),
  }),

  entry("model.warned", { text: z.string() }),
  /** The reservation: the most that the request can cost. */
  entry("model.requested", {
    model: z.string(),
    /** Which of the agent's models it is, since two can have one name. */
    modelId: z.string(),
    provider: z.string().optional(),
    purpose: z.literal("summary").optional(),
    usd,
    inputTokens: z.number(),
    outputTokens: z.number(),
    /** A digest of the instructions and tools, which a deploy can change under a run. */
    preamble: z.string(),
    /** The shared budgets that it was taken from. */
    purses: z.array(z.string()).optional(),
  }),
  entry("model.replied", {
    finish: z.enum(["complete", "cut_off", "empty", "refused"]),
    message: assistantMessage,
    usage: tokenUsage.optional(),
    usd,
  }),
  /** Without `retryAt`, the fault will not pass. */
  entry("model.failed", {
    cause: z.string(),
    billed: z.boolean(),
    retryAt: z.number().optional(),
    toFallback: z.boolean().optional(),
    /** The likely size, in tokens, of a request that was too long. */
    overflowedAt: z.number().optional(),
  }),

  entry("approval.requested", {
    id: z.string(),
    kind: approvalKind,
    /** Absent for more budget, and for a table. */
    call: z.string().optional(),
    rows: z.array(row).optional(),
    tool: z.string(),
    ...fixed.shape,
    preview: preview.optional(),
    ...terms.shape,
  }),
  entry("approval.reminded", { id: z.string() }),
  entry("approval.escalated", { id: z.string() }),
  entry("approval.closed", { id: z.string(), how: closing, by: z.string().optional() }),

  /** The intent. By `settlesAt`, a request that was sent has either landed or died. */
  entry("call.started", {
    call: z.string(),
    tool: z.string(),
    effect,
    write: fixed.extend({ operationId: z.string(), settlesAt: z.number() }).optional(),
    marks: marks.optional(),
  }),
  /** The call will be tried again. `counts` is false where the tool is not at fault. */
  entry("call.delayed", {
    call: z.string(),
    cause: z.string(),
    retryAt: z.number(),
    counts: z.boolean(),
    mayHaveLanded: z.boolean(),
    needsPerson: z.boolean().optional(),
  }),
  entry("call.unknown", { call: z.string(), cause: z.string() }),
  /** The unknown write did not happen, and can no longer. */
  entry("call.cleared", { call: z.string(), by: z.string() }),
  entry("call.finished", {
    call: z.string(),
    tool: z.string(),
    outcome,
    result: content,
    /** What the model is told before the result: an edit, and people's notes. */
    preface: z.string().optional(),
    /** Who or what says that a write happened, where it was not the tool's own timely reply. */
    confirmedBy: z.string().optional(),
    changes: changes.optional(),
    proposal: fixed.optional(),
    /** For a workflow's step that was over its budget. */
    limit: runLimits.keyof().optional(),
    /** Equal for calls that repeat each other. */
    fingerprint: z.string(),
  }),
]);

export type Entry = z.infer<typeof journalEntry>;
export type EntryOf<Type extends Entry["type"]> = Extract<Entry, { type: Type }>;

type Unstamped<Each> = Each extends unknown ? Omit<Each, "v" | "at"> : never;
export type NewEntry = Unstamped<Entry>;
export type Arrival = Unstamped<z.infer<typeof arrival>>;

const arrivalTypes = new Set<string>(arrival.options.map((option) => option.shape.type.value));
export const isArrival = (each: Entry): boolean => arrivalTypes.has(each.type);

export const stamp = <New extends NewEntry>(fields: New, at: number): New & { v: 1; at: number } => ({
  v: FORMAT_VERSION,
  at,
  ...fields,
});

export function parseEntry(line: string): Entry {
  const stored: { v?: unknown } = JSON.parse(line);
  if (Number(stored.v) > FORMAT_VERSION)
    throw new Refusal(
      "unavailable",
      `A newer Belay stored this run, in format ${stored.v}. This one reads ${FORMAT_VERSION}. Upgrade it.`,
    );
  return journalEntry.parse(stored);
}
