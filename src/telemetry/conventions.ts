// OpenTelemetry's GenAI semantic conventions. What they have no name for is under "belay.".
import type { Span } from "../records/timeline.ts";
import type { EntryOf } from "../run/entries.ts";

export type Attributes = Record<string, string | number | boolean | string[] | null | undefined>;

const FINISH_REASONS: Record<string, string> = { cut_off: "length", refused: "content_filter" };

function operationOf({ kind, attributes }: Span): string | undefined {
  if (kind === "run") return attributes.workflow ? "invoke_workflow" : "invoke_agent";
  return kind === "model" ? "chat" : kind === "tool" ? "execute_tool" : undefined;
}

export function nameOf(span: Span): string {
  const operation = operationOf(span) ?? span.kind;
  return operation === span.name ? operation : `${operation} ${span.name}`;
}

export const isError = ({ status }: Span): boolean => status === "error" || status === "unknown";

function finishReasonOf({
  attributes: { outcome = "" },
  content: { output, calls },
}: Span): string | undefined {
  if (output === undefined) return undefined;
  return FINISH_REASONS[outcome] ?? (calls?.length ? "tool_call" : "stop");
}

/** Nothing here quotes content, or names a person. */
export function attributesOf(span: Span, run: EntryOf<"run.created">): Attributes {
  const { kind, attributes: own } = span;
  const finish = kind === "model" && finishReasonOf(span);
  const checks = (outcome: string): string[] | undefined =>
    own.checks?.filter((check) => check.outcome === outcome).map(({ name }) => name);
  return {
    "gen_ai.operation.name": operationOf(span),
    [run.code === undefined ? "gen_ai.agent.name" : "gen_ai.workflow.name"]: run.parent?.role ?? run.agent,
    "gen_ai.conversation.id": run.thread ?? run.parent?.thread,
    "gen_ai.provider.name": kind === "model" ? (own.provider ?? "custom") : undefined,
    "gen_ai.request.model": own.model,
    "gen_ai.request.max_tokens": own.maxOutputTokens,
    "gen_ai.response.finish_reasons": finish ? [finish] : undefined,
    "gen_ai.usage.input_tokens": own.usage?.input,
    "gen_ai.usage.output_tokens": own.usage?.output,
    "gen_ai.usage.cache_read.input_tokens": own.usage?.cachedInput,
    "gen_ai.usage.cache_write.input_tokens": own.usage?.cacheWrite,
    "gen_ai.tool.name": own.tool,
    "gen_ai.tool.type": kind === "tool" ? "function" : undefined,
    "gen_ai.tool.call.id": kind === "tool" ? (own.providerCallId ?? own.call) : undefined,
    "error.type": isError(span) ? (own.outcome ?? "_OTHER") : undefined,
    "belay.run.id": run.runId,
    "belay.child.id": kind === "child" ? own.runId : undefined,
    "belay.trigger": own.trigger,
    "belay.type": own.type,
    "belay.outcome": own.outcome,
    "belay.cost.usd": own.usd,
    "belay.cost.estimated": own.estimated,
    "belay.effect": own.effect,
    "belay.operation.id": own.operationId,
    "belay.tries": own.tries,
    "belay.items": own.items,
    "belay.approval.id": own.approvalId,
    "belay.checks.passed": checks("passed"),
    "belay.checks.failed": checks("failed"),
    "belay.checks.inconclusive": checks("inconclusive"),
  };
}

/** Every text passes through `clean`, before it is wrapped in JSON. */
export function contentOf(span: Span, clean: (text: string) => string): Attributes {
  // Its call has the same arguments and result.
  if (span.kind === "try") return {};
  const { content, attributes } = span;
  const [input, output, reasoning, note, by] = [
    content.input,
    content.output,
    content.reasoning,
    content.note,
    attributes.by,
  ].map((text) => (text ? clean(text) : undefined));
  const shared = { "belay.note": note, "belay.approval.by": by };
  if (span.kind === "tool") return { "gen_ai.tool.call.arguments": input, "gen_ai.tool.call.result": output };
  if (!operationOf(span))
    return { ...shared, "belay.input": input, "belay.output": output, "belay.reasoning": reasoning };

  const parts = [
    ...(reasoning ? [{ type: "reasoning", content: reasoning }] : []),
    ...(output ? [{ type: "text", content: output }] : []),
    ...(content.calls ?? []).map(({ id, name, arguments: written }) => ({
      type: "tool_call",
      id,
      name: clean(name),
      arguments: clean(written),
    })),
  ];
  const reply = { role: "assistant", parts, finish_reason: finishReasonOf(span) };
  return {
    "gen_ai.input.messages":
      input && JSON.stringify([{ role: "user", parts: [{ type: "text", content: input }] }]),
    "gen_ai.output.messages": parts.length > 0 ? JSON.stringify([reply]) : undefined,
  };
}
