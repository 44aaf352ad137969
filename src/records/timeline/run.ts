import { fromNanos } from "../../budget/money.ts";
import type { Ending, Entry, EntryOf } from "../../run/entries.ts";
import { callKey } from "./calls.ts";
import { RUN, type Sheet } from "./sheet.ts";
import { childSpanId, type Span } from "./span.ts";

const OF_ENDING: Record<Ending["status"], Span["status"]> = {
  succeeded: "ok",
  failed: "error",
  stopped: "error",
  cancelled: "skipped",
};

export const WAIT = "wait";

export function beginRun(sheet: Sheet, created: EntryOf<"run.created">, input?: string): void {
  const { runId, agent, trigger, parent, code } = created;
  const attributes = {
    runId,
    agent,
    role: parent?.role,
    trigger: trigger.kind,
    workflow: code !== undefined,
  };
  sheet.open(RUN, { kind: "run", name: parent?.role ?? agent, attributes, content: { input } });
}

/** What concerns the run as a whole: its end, waits, messages, children and checks. */
export function addRunEntry(sheet: Sheet, entry: Entry): void {
  if (entry.type === "run.ended") {
    sheet.abandon(({ kind }) => kind !== "run");
    end(sheet, RUN, entry);
  } else if (entry.type === "run.parked") {
    const attributes = { type: entry.for, until: entry.until };
    sheet.open(WAIT, { kind: "wait", name: entry.for, attributes, content: { note: entry.reason } });
  } else if (entry.type === "message.received" || entry.type === "event.received") {
    const input = entry.type === "message.received" ? entry.text : entry.input.text;
    sheet.mark("ok", { kind: "message", name: "message", content: { input } });
  } else if (entry.type === "child.started") {
    const { runId, role, call } = entry;
    const attributes = { runId, role };
    sheet.open(
      runId,
      { id: childSpanId(runId), kind: "child", name: role, attributes },
      callKey(sheet, call),
    );
  } else if (entry.type === "child.ended") {
    const { nanos, estimated } = entry.used;
    end(sheet, entry.runId, entry, { usd: nanos === null ? null : fromNanos(nanos), estimated });
  } else if (entry.type === "answer.judged") addChecks(sheet, entry);
}

function end(sheet: Sheet, key: string, { status, output, reason }: Ending, more?: Span["attributes"]): void {
  sheet.close(key, OF_ENDING[status], {
    attributes: { outcome: status, ...more },
    content: { output, error: reason },
  });
}

/** The journal has one time for all the checks of an answer. */
function addChecks(sheet: Sheet, { at, ms, misfit, checks = [] }: EntryOf<"answer.judged">): void {
  const problems = checks.flatMap(({ name, problem }) =>
    problem === undefined ? [] : `${name}: ${problem}`,
  );
  const error = misfit ?? (problems.join("\n") || undefined);
  sheet.mark(error === undefined ? "ok" : "error", {
    kind: "checks",
    name: "checks",
    start: at - ms,
    attributes: {
      outcome: error === undefined ? "passed" : misfit === undefined ? "failed" : "misfit",
      checks: checks.map(({ name, problem, inconclusive }) => ({
        name,
        outcome: inconclusive ? "inconclusive" : problem === undefined ? "passed" : "failed",
      })),
    },
    content: { error },
  });
}
