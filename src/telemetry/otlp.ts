// OTLP's JSON encoding: ids in hex, enums as numbers, and 64-bit integers as strings.
import { childSpanId, spanId } from "../records/timeline/span.ts";
import type { Span } from "../records/timeline.ts";
import type { EntryOf } from "../run/entries.ts";
import { type Attributes, attributesOf, contentOf, isError, nameOf } from "./conventions.ts";

const KIND = { internal: 1, client: 3 };
const STATUS_ERROR = 2;
const SAMPLED = 1;

type Run = EntryOf<"run.created">;

/** The digits of the topmost run's id. */
const traceIdOf = ({ runId, parent }: Run): string =>
  (parent?.root ?? parent?.runId ?? runId).slice("run_".length);

/** Without `clean`, no content is in it. */
export function encodeSpan(span: Span, run: Run, clean?: (text: string) => string): string {
  const { error } = span.content;
  return JSON.stringify({
    traceId: traceIdOf(run),
    spanId: span.id,
    parentSpanId: span.parentId ?? aboveRun(span, run),
    flags: SAMPLED,
    name: nameOf(span).toWellFormed(),
    kind: span.kind === "model" ? KIND.client : KIND.internal,
    startTimeUnixNano: nanos(span.start),
    endTimeUnixNano: nanos(span.end ?? span.start),
    attributes: keyValues({ ...attributesOf(span, run), ...(clean && contentOf(span, clean)) }),
    status: isError(span) ? { code: STATUS_ERROR, message: error && clean?.(error) } : undefined,
  });
}

/** A continued run hangs under its first span, so that its trace keeps one root. */
function aboveRun({ position }: Span, { runId, parent }: Run): string | undefined {
  return position > 0 ? spanId(runId, 0, "run") : parent && childSpanId(runId);
}

export function encodeRequest(resource: Attributes, spans: readonly string[]): string {
  const head = `"resource":${JSON.stringify({ attributes: keyValues(resource) })}`;
  return `{"resourceSpans":[{${head},"scopeSpans":[{"scope":{"name":"belay-agents"},"spans":[${spans.join()}]}]}]}`;
}

const nanos = (ms: number): string => `${Math.round(ms)}000000`;

function keyValues(attributes: Attributes): object[] {
  return Object.entries(attributes).flatMap(([key, value]) =>
    value === undefined || value === null ? [] : { key, value: anyValue(key, value) },
  );
}

function anyValue(key: string, value: NonNullable<Attributes[string]>): object {
  if (Array.isArray(value)) return { arrayValue: { values: value.map((each) => anyValue(key, each)) } };
  if (typeof value === "string") return { stringValue: value.toWellFormed() };
  if (typeof value === "boolean") return { boolValue: value };
  // An attribute keeps one type, also when a cost is a whole number.
  return key.endsWith(".usd") ? { doubleValue: value } : { intValue: String(Math.round(value)) };
}
