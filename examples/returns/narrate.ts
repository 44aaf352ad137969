import type { Entry } from "belay-agents";

const MAX_CHARS = 160;

/** One line, with nothing in it that a terminal would act on. */
const line = (label: string, text: string): string =>
  `${label.padEnd(10)}${text.replace(/\p{Cc}+/gu, " ").slice(0, MAX_CHARS)}`;

/** A journal entry, in words. */
export function narrate(entry: Entry): string[] {
  switch (entry.type) {
    case "run.created":
      return [line("run", entry.runId)];
    case "model.replied": {
      const { text, calls } = entry.message;
      const said = text ? [line("model", `"${text}"`)] : [];
      return [...said, ...calls.map((call) => line("model", `calls ${call.name} ${call.arguments}`))];
    }
    case "model.failed":
      return [line("model", `failed: ${entry.cause}`)];
    case "call.unknown":
      return [line("unknown", `the call ${entry.cause}. It is looked up, not repeated.`)];
    case "call.finished":
      return [
        line(
          entry.outcome,
          `${entry.tool}${entry.confirmedBy ? `, by ${entry.confirmedBy}` : ""}: ${entry.result.text}`,
        ),
      ];
    case "approval.requested":
      return [line("waiting", `for ${entry.approvers.join(", ")}`)];
    case "approval.decided":
      return [line("decided", `${entry.by}: ${entry.decision}${entry.edit ? ", with an edit" : ""}`)];
    case "run.ended":
      return entry.reason ? [line(entry.status, entry.reason)] : [];
    default:
      return [];
  }
}
