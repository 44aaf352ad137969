import type { Closing, Entry, EntryOf, Outcome } from "../../run/entries.ts";
import { RUN, type Sheet } from "./sheet.ts";
import type { Span } from "./span.ts";

const OF_OUTCOME: Partial<Record<Outcome, Span["status"]>> = {
  done: "ok",
  failed: "error",
  invalid: "error",
  unknown: "unknown",
};
const UNGRANTED: Closing[] = ["denied", "expired", "withdrawn"];
/** A model can write anything for a tool's name. */
const TOOL_NAME = /^[\w.:-]{1,128}$/;

/** The key of a call's span, which begins with the first entry about the call. */
export function callKey(sheet: Sheet, call: string | undefined): string {
  if (call === undefined) return RUN;
  const key = `call:${call}`;
  const proposed = sheet.proposed.get(call);
  if (!proposed) return key;
  sheet.proposed.delete(call);
  const tool = TOOL_NAME.test(proposed.name) ? proposed.name : "unknown";
  const attributes = { tool, call, providerCallId: proposed.id };
  sheet.open(key, { kind: "tool", name: tool, attributes, content: { input: proposed.arguments } });
  return key;
}

/** Tool calls, workflow steps, their tries and their approvals. */
export function addCallEntry(sheet: Sheet, entry: Entry): void {
  if (entry.type === "step.started") startStep(sheet, entry);
  else if (entry.type === "call.started") startTry(sheet, entry);
  else if (entry.type === "call.delayed" || entry.type === "call.unknown") failTry(sheet, entry);
  else if (entry.type === "call.finished") finishCall(sheet, entry);
  else if (entry.type === "approval.requested") requestApproval(sheet, entry);
  else if (entry.type === "approval.decided") addDecision(sheet, entry);
  else if (entry.type === "approval.closed") {
    const { id, how, by } = entry;
    sheet.close(id, UNGRANTED.includes(how) ? "skipped" : "ok", { attributes: { outcome: how, by } });
  }
}

function startStep(sheet: Sheet, entry: EntryOf<"step.started">): void {
  const { call, kind, name, until, fan, taken } = entry;
  const isItem = kind === "item";
  sheet.open(
    `call:${call}`,
    {
      kind: isItem || kind === "tool" ? kind : "step",
      // An item is named by its key, which is data.
      name: isItem ? "item" : name,
      attributes: { call, type: kind, tool: kind === "tool" ? name : undefined, until, items: fan?.size },
      content: {
        input: entry.arguments,
        note: isItem ? [name, taken].filter(Boolean).join(": ") : undefined,
      },
    },
    callKey(sheet, entry.within),
  );
}

function startTry(sheet: Sheet, { call, effect, write }: EntryOf<"call.started">): void {
  const key = callKey(sheet, call);
  const whole = sheet.get(key);
  if (!whole) return;
  const attributes = { effect, operationId: write?.operationId, tries: (whole.attributes.tries ?? 0) + 1 };
  Object.assign(whole.attributes, attributes);
  // After an edit, what runs is not what the model asked for.
  const input = write ? JSON.stringify(write.input) : whole.content.input;
  if (write) whole.content.input = input;
  sheet.open(`try:${call}`, { kind: "try", name: whole.name, attributes, content: { input } }, key);
}

function failTry(sheet: Sheet, entry: EntryOf<"call.delayed" | "call.unknown">): void {
  callKey(sheet, entry.call);
  const delay = entry.type === "call.delayed" ? entry : undefined;
  const isUnknown = delay?.mayHaveLanded ?? true;
  sheet.close(`try:${entry.call}`, isUnknown ? "unknown" : "error", {
    attributes: { outcome: isUnknown ? "unknown" : "failed", retryAt: delay?.retryAt },
    content: { error: entry.cause },
  });
}

function finishCall(sheet: Sheet, { call, outcome, result, confirmedBy }: EntryOf<"call.finished">): void {
  const key = callKey(sheet, call);
  const status = OF_OUTCOME[outcome] ?? "skipped";
  const content =
    status === "error" || status === "unknown" ? { error: result.text } : { output: result.text };
  sheet.close(`try:${call}`, status, { attributes: { outcome }, content });
  sheet.close(key, status, { attributes: { outcome, confirmedBy }, content });
}

function requestApproval(sheet: Sheet, entry: EntryOf<"approval.requested">): void {
  const { id, kind, tool, approvers, expiresAt, rows, input } = entry;
  sheet.open(
    id,
    {
      kind: "approval",
      name: tool,
      attributes: { approvalId: id, type: kind, approvers, until: expiresAt, items: rows?.length },
      content: { input: JSON.stringify(input) },
    },
    callKey(sheet, entry.call),
  );
}

function addDecision(
  sheet: Sheet,
  { id, by, decision, at, note, answer }: EntryOf<"approval.decided">,
): void {
  const approval = sheet.get(id);
  if (!approval) return;
  const { attributes, content } = approval;
  attributes.decisions = [...(attributes.decisions ?? []), { by, decision, at }];
  if (note) content.note = `${content.note ? `${content.note}\n` : ""}${by}: ${note}`;
  if (answer) content.output = answer;
}
