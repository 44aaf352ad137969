import { finishedEntry } from "../calls/finish.ts";
import { reportOf } from "../records/report.ts";
import { appendArrival } from "../run/arrivals.ts";
import type { Changes } from "../run/changes.ts";
import type { EntryOf, NewEntry, Wait } from "../run/entries.ts";
import type { Call, Child, RunState } from "../run/state.ts";
import type { Turn } from "../run/turn.ts";
import type { Runtime } from "../runtime.ts";
import { DAY } from "../util/duration.ts";
import { shorten } from "../util/text.ts";

const MAX_ANSWER_CHARS = 30_000;

/** A parent waits even for a child that it cancels: only the child knows what it did and spent. */
export async function awaitChild({ rt, state }: Turn, call: Call, child: Child): Promise<NewEntry | Wait> {
  if (child.ended)
    return finishedEntry(call, child.ended.status === "succeeded" ? "done" : "failed", {
      text: describeEnd(child.ended),
    });
  if (state.cancelled || state.steered) await appendArrival(rt, child.runId, { type: "cancel.requested" });
  return { for: "child", reason: `The ${child.role} is at work, as ${child.runId}.`, until: rt.now() + DAY };
}

function describeEnd({ status, output, reason, report, changes }: EntryOf<"child.ended">): string {
  const calls = (list: { tool: string; input: unknown }[]): string =>
    list.map(({ tool, input }) => `${tool} ${shorten(JSON.stringify(input), 300)}`).join("; ");
  const files = Object.keys(changes.files ?? {});
  return [
    status === "succeeded"
      ? shorten(output ?? "", MAX_ANSWER_CHARS)
      : `It did not finish (${status}). ${reason ?? ""}`,
    report.done.length > 0 && `[It did: ${shorten(calls(report.done), 5000)}]`,
    report.uncertain.length > 0 &&
      `[It is not known whether it did, so do not repeat: ${shorten(calls(report.uncertain), 5000)}]`,
    files.length > 0 && `[Files changed: ${shorten(files.join(", "), 2000)}]`,
  ]
    .filter(Boolean)
    .join("\n");
}

/** After a run has ended: tells its parent, and cancels any child that it leaves. Safe to repeat. */
export async function tellFamily(rt: Runtime, state: RunState): Promise<void> {
  for (const child of state.children)
    if (!child.ended) await appendArrival(rt, child.runId, { type: "cancel.requested" });
  const { created, ended, used } = state;
  if (!created.parent || !ended) return;
  const { done, uncertain, proposed } = reportOf(state);
  const { status, output, reason } = ended;
  await appendArrival(rt, created.parent.runId, {
    type: "child.ended",
    runId: created.runId,
    status,
    output,
    reason,
    used,
    report: { done, uncertain, proposed },
    changes: { marks: state.marks, files: changedFiles(state) },
  });
}

function changedFiles({ created, files }: RunState): Changes["files"] {
  const before = new Map(Object.entries(created.changes?.files ?? {}));
  const paths = [...new Set([...before.keys(), ...files.keys()])];
  return Object.fromEntries(
    paths.flatMap((path) =>
      before.get(path)?.sha256 === files.get(path)?.sha256 ? [] : [[path, files.get(path) ?? null]],
    ),
  );
}
