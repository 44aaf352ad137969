import { freeArguments } from "../records/action.ts";
import { asKept, redactRecord } from "../records/redaction.ts";
import { tracePages } from "../records/trace.ts";
import { type EntryOf, parseEntry } from "../run/entries.ts";
import type { Runtime } from "../runtime.ts";
import type { Redact } from "../util/cut.ts";
import { digestOf } from "../util/hash.ts";
import { Refusal } from "../util/refusal.ts";
import { shorten } from "../util/text.ts";
import { customerOf } from "./active.ts";
import { MAX_LESSON_CHARS, type Suggestion } from "./lesson.ts";

const VALUE_CHARS = 200;

type Correction = Pick<Suggestion, "source" | "text">;

/** A draft for each time that a person overruled a run, the latest first. No model has a part in it. */
export async function suggestLessons(rt: Runtime, runId: string): Promise<Suggestion[]> {
  let created: EntryOf<"run.created"> | undefined;
  let mark: EntryOf<"job.marked"> | undefined;
  const asked = new Map<string, EntryOf<"approval.requested">>();
  const corrections: Correction[] = [];
  for await (const lines of await tracePages(rt, runId)) {
    for (const entry of lines.map(parseEntry)) {
      if (entry.type === "run.created") created = entry;
      else if (entry.type === "job.marked") mark = entry;
      else if (entry.type === "approval.requested") asked.set(entry.id, entry);
      else if (entry.type === "approval.decided")
        corrections.push(...correctionIn(runId, entry, asked.get(entry.id), asKept({ rt })));
    }
  }
  if (mark && !mark.accepted)
    corrections.push({ source: { runId, kind: "rejection" }, text: mark.note ?? "" });
  const agent = created && rt.agents.get(created.agent);
  if (!agent) throw new Refusal("not_found", "This run's agent is no longer part of the app.");
  // What is left of a redacted key could be another customer's.
  const customer = created?.contextRedacted ? null : ((await customerOf(agent, created?.context)) ?? null);
  return corrections.reverse().map(({ source, text }) => ({
    agent: agent.name,
    source,
    text: shorten(redactRecord(rt, text).trim(), MAX_LESSON_CHARS - 1),
    customer,
  }));
}

function correctionIn(
  runId: string,
  { id: approvalId, decision, edit, except, note }: EntryOf<"approval.decided">,
  asked: EntryOf<"approval.requested"> | undefined,
  redact: Redact,
): Correction[] {
  if (asked?.kind !== "action") return [];
  if (edit)
    return [
      { source: { runId, kind: "edit", approvalId }, text: note ?? describeEdit(asked, edit.input, redact) },
    ];
  if (decision !== "deny" && !except?.length) return [];
  const call = asked.rows
    ? ""
    : `Do not call ${asked.tool} with ${shorten(freeArguments(asked), VALUE_CHARS, redact)}.`;
  return [{ source: { runId, kind: "denial", approvalId }, text: note ?? call }];
}

function describeEdit(
  { tool, input }: EntryOf<"approval.requested">,
  edited: unknown,
  redact: Redact,
): string {
  const [before, after] = [Object(input), Object(edited)] as [
    Record<string, unknown>,
    Record<string, unknown>,
  ];
  const quote = (value: unknown): string => shorten(JSON.stringify(value) ?? "nothing", VALUE_CHARS, redact);
  const changes = Object.keys({ ...before, ...after })
    .filter((key) => digestOf(before[key]) !== digestOf(after[key]))
    .map((key) => `${key} ${quote(after[key])} rather than ${quote(before[key])}`);
  return `When you call ${tool}, give ${changes.join(", and ")}.`;
}
