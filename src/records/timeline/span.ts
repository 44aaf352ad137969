import { z } from "zod";
import { tokenUsage } from "../../model/model.ts";
import { digestOf } from "../../util/hash.ts";

const text = z.string();

/** What is known of a span without quoting a payload, a model, a tool or a person. */
const attributes = z
  .object({
    /** The exact word for how it ended: a run's status, a call's outcome, a reply's finish, and so on. */
    outcome: text,
    agent: text,
    /** Of a run, itself. Of a child, the child. */
    runId: text,
    role: text,
    trigger: text,
    workflow: z.boolean(),
    model: text,
    provider: text,
    maxOutputTokens: z.number(),
    usage: tokenUsage,
    /** Null for an unknown price. With `estimated`, it is a reservation that was kept. */
    usd: z.number().nullable(),
    estimated: z.boolean(),
    tool: text,
    /** The journal's id for a call or step, and the model's. */
    call: text,
    providerCallId: text,
    effect: text,
    operationId: text,
    confirmedBy: text,
    /** Of a try, its number from 1. Of a call, how many it has had. */
    tries: z.number(),
    retryAt: z.number(),
    /** The kind of a step, approval, wait or outside event. */
    type: text,
    /** When a wait, a sleep or an approval runs out. */
    until: z.number(),
    items: z.number(),
    approvalId: text,
    approvers: z.array(text),
    decisions: z.array(z.object({ by: text, decision: text, at: z.number() })),
    by: text,
    checks: z.array(z.object({ name: text, outcome: z.enum(["passed", "failed", "inconclusive"]) })),
  })
  .partial();

/** Text that may be private. Errors are among it, since they quote what was sent. */
const content = z
  .object({
    /** A run's input, or a call's arguments. */
    input: text,
    /** A run's answer, a reply's text, or a call's result. */
    output: text,
    reasoning: text,
    calls: z.array(z.object({ id: text, name: text, arguments: text })),
    error: text,
    /** Why it waits, what people noted, an item's key, or an outside tool's title. */
    note: text,
  })
  .partial();

export const span = z.object({
  id: text,
  /** Absent for a run. A continued run has one span for each time that it was set going. */
  parentId: text.optional(),
  kind: z.enum([
    "run",
    "message",
    "model",
    "tool",
    "try",
    "approval",
    "child",
    "checks",
    "compaction",
    "wait",
    "step",
    "item",
    "session",
    "event",
  ]),
  /** It holds no content. */
  name: text,
  /** The position in the journal, from 0, of the entry that began it. */
  position: z.number(),
  /** In milliseconds since 1970. `end` is absent while it is open. */
  start: z.number(),
  end: z.number().optional(),
  /** "skipped" is what was called off or not allowed, and "unknown" what may have happened. */
  status: z.enum(["open", "ok", "error", "skipped", "unknown"]),
  attributes,
  content,
});
export type Span = z.infer<typeof span>;
export type Details = Partial<Pick<Span, "attributes" | "content">>;

/** Sixteen hex digits, as OpenTelemetry wants them. */
export const spanId = (runId: string, position: number, kind: Span["kind"]): string =>
  digestOf([runId, position, kind]).slice(0, 16);

/** Of the span that stands for a child in its parent. The child can derive it too, and so hang under it. */
export const childSpanId = (childRunId: string): string => spanId(childRunId, 0, "child");
