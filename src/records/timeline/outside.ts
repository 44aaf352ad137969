import type { OutsideEvent } from "../../outside/entries.ts";
import type { Entry } from "../../run/entries.ts";
import type { Sheet } from "./sheet.ts";

const SESSION = "session";

/** An outside agent's sessions, and what it says of its own work. */
export function addOutsideEntry(sheet: Sheet, entry: Entry): void {
  if (entry.type === "outside.started") sheet.open(SESSION, { kind: "session", name: "session" });
  else if (entry.type === "outside.reported") addEvent(sheet, entry.event);
  else if (entry.type === "outside.asked") {
    const { call, tool, input } = entry;
    sheet.proposed.set(call, { id: call, name: tool, arguments: JSON.stringify(input) });
  } else if (entry.type === "outside.ended") {
    const { cause, usd, crashed, conclusion } = entry;
    const outcome = crashed ? "crashed" : (conclusion?.status ?? "interrupted");
    const status = outcome === "succeeded" ? "ok" : outcome === "interrupted" ? "skipped" : "error";
    sheet.abandon(({ kind }) => kind === "event");
    sheet.close(SESSION, status, {
      attributes: { outcome, usd, estimated: crashed !== undefined },
      content: { output: conclusion?.output, ...(status === "error" ? { error: cause } : { note: cause }) },
    });
  }
}

function addEvent(sheet: Sheet, event: OutsideEvent): void {
  const opening = { kind: "event", name: event.kind, attributes: { type: event.kind } } as const;
  if (event.kind === "usage") {
    const session = sheet.get(SESSION);
    if (session && event.cost?.currency === "USD") session.attributes.usd = event.cost.amount;
  } else if (event.kind === "tool") {
    const { id, title, status, input, output } = event;
    const key = `event:${id}`;
    const { content } = sheet.get(key) ?? sheet.open(key, opening, SESSION);
    Object.assign(content, { note: title, input: input ?? content.input, output: output ?? content.output });
    if (status !== "started")
      sheet.close(key, status === "failed" ? "error" : "ok", { attributes: { outcome: status } });
  } else {
    const text =
      event.kind === "plan"
        ? event.steps.map((step) => `[${step.status}] ${step.text}`).join("\n")
        : event.text;
    const content = event.kind === "thought" ? { reasoning: text } : { output: text };
    sheet.mark("ok", { ...opening, content }, SESSION);
  }
}
