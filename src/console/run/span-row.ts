import { html } from "hono/html";
import { utcTime } from "../../approvals/wording.ts";
import type { Html } from "../../http/page.ts";
import type { OutlineRow } from "../../records/timeline/outline.ts";
import type { Span } from "../../records/timeline.ts";
import { iso } from "../../util/text.ts";
import { count, counted, gist, indented, lasting, money, words } from "../format.ts";
import { type Icon, icon } from "../icons.ts";
import type { Look } from "../look.ts";
import { badge, bar, clip, facts, type Piece, toneOf } from "../parts.ts";

export interface Scale {
  now: number;
  place(time: number): number;
  mostUsd: number;
}

const MAX_CHARS = 3000;
const ICONS: Partial<Record<Span["kind"], Icon>> = {
  model: "model",
  compaction: "model",
  session: "model",
  tool: "tool",
  approval: "person",
  message: "person",
  run: "person",
  child: "branch",
  wait: "clock",
  checks: "tick",
};
const ASKED: Record<string, string> = {
  action: "Approval",
  outcome: "Did it happen?",
  question: "Question",
  budget: "More budget",
};

function nameOf({ kind, name, attributes, content }: Span): string {
  if (kind === "approval") return ASKED[attributes.type ?? ""] ?? name;
  if (kind === "item") return content.note ?? name;
  if (kind === "try") return `Try ${attributes.tries}`;
  const names: Partial<Record<Span["kind"], string>> = {
    model: "Model",
    run: "Continued",
    wait: "Wait",
    checks: "Checks",
    message: "Message",
  };
  return names[kind] ?? name;
}

function glance({ kind, status, attributes, content }: Span): string {
  const { by, approvers = [], checks, outcome = "" } = attributes;
  if (kind === "run" || kind === "item") return "";
  if (kind === "approval")
    return by ? `${words(outcome)} by ${by}` : status === "open" ? `waits for ${approvers.join(", ")}` : "";
  if (content.error) return content.error;
  if (attributes.items !== undefined) return counted(attributes.items, "item");
  if (checks)
    return `${checks.filter((check) => check.outcome === "passed").length} of ${checks.length} passed`;
  if (kind === "model")
    return (
      content.reasoning || gist(content.output) || (content.calls ?? []).map(({ name }) => name).join(", ")
    );
  return (
    content.note ||
    gist(content.input?.slice(0, MAX_CHARS)) ||
    gist(content.output?.slice(0, MAX_CHARS)) ||
    content.reasoning ||
    ""
  );
}

function inFull({ href }: Look, { kind, start, attributes, content }: Span): Html {
  const { model, usage, estimated, effect, operationId, confirmedBy, approvalId, runId, decisions, until } =
    attributes;
  const block = (label: string, text?: string): Piece =>
    text &&
    text !== "{}" &&
    text !== "null" &&
    html`<h3>${label}</h3><pre>${clip(text.length > MAX_CHARS ? text : indented(text), MAX_CHARS)}</pre>`;
  return html`<div class="inside">
${kind !== "run" && [block("Reasoning", content.reasoning), block("Input", content.input), block(kind === "model" ? "Reply" : "Result", content.output), block("Error", content.error), block("Note", content.note)]}
${facts({
  Began: utcTime(iso(start)),
  Until: until !== undefined && utcTime(iso(until)),
  Model: model,
  Tokens:
    usage && `${count(usage.input)} in (${count(usage.cachedInput)} cached), ${count(usage.output)} out`,
  Cost: estimated && "The worst case, since no usage has been reported",
  Calls: clip(content.calls?.map(({ name }) => name).join(", ") ?? "", MAX_CHARS),
  Effect: effect,
  Operation: operationId && html`<code>${operationId}</code>`,
  "Confirmed by": confirmedBy,
  Decisions: decisions?.map(({ by, decision }) => `${by}: ${words(decision)}`).join(", "),
  Review: approvalId && html`<a href="${href(`/approvals/${approvalId}`)}">What the approver is shown</a>`,
  Run: kind === "child" && html`<a href="${href(`/runs/${runId}`)}">Open the child run</a>`,
})}</div>`;
}

export function spanRow(look: Look, { span, usd }: OutlineRow, { now, place, mostUsd }: Scale): Html {
  const { id, kind, status, start, end = now, attributes } = span;
  const picture = ICONS[kind] ?? "dot";
  const isFlagged = kind !== "run" && status !== "ok";
  const colour = status === "error" ? "bad" : picture;
  const until = kind === "run" ? start : end;
  return html`<details class="span" id="span-${id}"><summary data-row>
<span class="name">${icon(picture, colour)}<strong>${clip(nameOf(span), 80)}</strong>
${attributes.operationId && html`<span class="tag">write</span>`}${isFlagged && badge(attributes.outcome ?? status, toneOf(status))}
<span class="soft">${clip(glance(span), 120)}</span></span>
${bar(place(start), Math.max(place(until) - place(start), Number.EPSILON), colour)}<span class="number">${kind !== "run" && lasting(Math.max(0, end - start))}</span>
<span class="number cost">${usd !== undefined && [`${attributes.estimated && usd ? "≤" : ""}${money(usd)}`, bar(0, (usd ?? 0) / (mostUsd || 1), "model")]}</span>
</summary>${inFull(look, span)}</details>`;
}
