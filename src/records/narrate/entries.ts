import type { Entry } from "../../run/entries.ts";
import { oneLine, shorten } from "../../util/text.ts";

const MAX_CHARS = 160;

export const line = (label: string, text: string): string =>
  `${label.padEnd(9)} ${oneLine(shorten(text, MAX_CHARS))}`;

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
    case "outside.reported":
      return entry.event.kind === "message" ? [line("agent", `"${entry.event.text}"`)] : [];
    case "call.unknown":
      return [line("unknown", `the call ${entry.cause}. It is looked up, not repeated.`)];
    case "call.delayed":
      return [line("delayed", entry.cause)];
    case "call.finished":
      return [
        line(
          entry.outcome,
          `${entry.tool}${entry.confirmedBy ? `, by ${entry.confirmedBy}` : ""}: ${entry.result.text}`,
        ),
      ];
    case "approval.requested":
      return [
        line(
          "waiting",
          `for ${entry.approvers.join(", ")}${entry.rows ? `: a table of ${entry.rows.length} calls to ${entry.tool}` : ""}`,
        ),
      ];
    case "approval.decided":
      return [
        line(
          "decided",
          `${entry.by}: ${entry.decision}${entry.edit ? ", with an edit" : ""}${entry.except ? `, with ${entry.except.length} left out` : ""}`,
        ),
      ];
    case "approval.closed":
      return entry.how === "withdrawn" || entry.how === "expired" ? [line(entry.how, "the approval")] : [];
    case "message.received":
      return [line("message", `"${entry.text}"`)];
    case "event.received":
      return [line("event", "joins the open run")];
    case "answer.judged":
      if (entry.misfit) return [line("check", `the answer does not fit: ${entry.misfit}`)];
      return (entry.checks ?? []).flatMap(({ name, problem }) =>
        problem ? [line("check", `"${name}" failed: ${problem}`)] : [],
      );
    case "run.parked":
      return ["sleep", "event", "budget", "code"].includes(entry.for) ? [line("waiting", entry.reason)] : [];
    case "run.continued":
      return [line("continued", `by ${entry.by}`)];
    case "run.ended":
      return entry.reason ? [line(entry.status, entry.reason)] : [];
    default:
      return [];
  }
}
