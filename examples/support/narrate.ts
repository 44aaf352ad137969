import type { Entry, RunView } from "belay-agents";

const MAX_CHARS = 160;
const MAX_WRITES = 5;

/** One line, with nothing in it that a terminal would act on. */
const plain = (text: string): string => text.replace(/\p{Cc}+/gu, " ");

export const line = (label: string, text: string): string =>
  `${label.padEnd(10)}${plain(text).slice(0, MAX_CHARS)}`;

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
    case "run.ended":
      return entry.reason ? [line(entry.status, entry.reason)] : [];
    default:
      return [];
  }
}

/** How a run ended, and its report, in words. */
export function narrateReport({ status, usage, output, report }: RunView): string[] {
  const more = report.done.length - MAX_WRITES;
  return [
    `The run ${status}: ${usage.turns} turns, ${usage.toolCalls} tool calls, $${usage.usd}.`,
    ...(report.items ?? []).map(({ step, total, ...counts }) => {
      const parts = Object.entries(counts).flatMap(([status, count]) =>
        count > 0 ? `${count} ${status}` : [],
      );
      return `  ${step}, ${total} items: ${parts.join(", ")}`;
    }),
    ...report.done
      .slice(0, MAX_WRITES)
      .map((each) => `  done: ${each.tool}, confirmed by ${each.confirmedBy}: ${each.evidence}`),
    ...(more > 0 ? [`  done: ${more} more`] : []),
    ...report.uncertain.map(({ tool, cause }) => `  uncertain: ${tool}: ${cause}`),
    ...report.checks.map(({ name, status }) => `  check ${status}: ${name}`),
    ...report.needsYou.map(({ message }) => `  needs you: ${message}`),
    ...(output === null ? [] : [`  result: ${JSON.stringify(output)}`]),
  ].map(plain);
}
