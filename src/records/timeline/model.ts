import type { Entry, EntryOf } from "../../run/entries.ts";
import type { Sheet } from "./sheet.ts";

const MODEL = "model";
const COMPACTION = "compaction";

/** Model calls, and the compactions that some of them are for. */
export function addModelEntry(sheet: Sheet, entry: Entry): void {
  if (entry.type === "model.requested") request(sheet, entry);
  else if (entry.type === "model.replied") reply(sheet, entry);
  else if (entry.type === "model.failed") {
    const { cause, billed, retryAt, overflowedAt } = entry;
    const outcome = overflowedAt === undefined ? "fault" : "overflow";
    sheet.close(MODEL, "error", {
      attributes: { outcome, retryAt, ...(!billed && { usd: 0, estimated: false }) },
      content: { error: cause },
    });
  } else if (entry.type === "context.compacted") {
    beginCompaction(sheet);
    sheet.close(COMPACTION, "ok", { content: { output: entry.text } });
  }
}

function beginCompaction(sheet: Sheet): void {
  if (!sheet.get(COMPACTION)) sheet.open(COMPACTION, { kind: "compaction", name: "compaction" });
}

function request(sheet: Sheet, entry: EntryOf<"model.requested">): void {
  const { model, provider, purpose, usd, outputTokens } = entry;
  if (purpose) beginCompaction(sheet);
  else sheet.close(COMPACTION, "skipped");
  const attributes = { model, provider, maxOutputTokens: outputTokens, usd, estimated: true };
  sheet.open(MODEL, { kind: "model", name: model, attributes }, COMPACTION);
}

function reply(sheet: Sheet, { finish, message, usage, usd }: EntryOf<"model.replied">): void {
  const { text, reasoning, calls } = message;
  sheet.close(MODEL, finish === "complete" ? "ok" : "error", {
    attributes: { outcome: finish, usage, usd, estimated: !usage },
    content: { output: text, reasoning, calls },
  });
  if (finish !== "complete" || sheet.get(COMPACTION)) return;
  sheet.replies++;
  for (const [index, call] of calls.entries()) sheet.proposed.set(`${sheet.replies}.${index + 1}`, call);
}
