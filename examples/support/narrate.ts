import type { Entry, RunView } from "belay-agents";

const MAX_CHARS = 160;

/** One line, with nothing in it that a terminal would act on. */
const plain = (text: string): string => text.replace(/\p{Cc}+/gu, " ");

const line = (label: string, text: string): string => `${label.padEnd(10)}${plain(text).slice(0, MAX_CHARS)}`;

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
      return [line("waiting", `for ${entry.approvers.join(", ")}`)];
    case "approval.decided":
      return [line("decided", `${entry.by}: ${entry.decision}${entry.edit ? ", with an edit" : ""}`)];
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
  return [
    `The run ${status}: ${usage.turns} turns, ${usage.toolCalls} tool calls, $${usage.usd}.`,
    ...report.done.map((each) => `  done: ${each.tool}, confirmed by ${each.confirmedBy}: ${each.evidence}`),
    ...report.uncertain.map(({ tool, cause }) => `  uncertain: ${tool}: ${cause}`),
    ...report.checks.map(({ name, status }) => `  check ${status}: ${name}`),
    ...report.needsYou.map(({ message }) => `  needs you: ${message}`),
    ...(output === null ? [] : [`  result: ${JSON.stringify(output)}`]),
  ].map(plain);
}
