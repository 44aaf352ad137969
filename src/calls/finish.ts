import { kitOf } from "../capabilities/kit.ts";
import { freeArguments } from "../records/action.ts";
import type { NewEntry, Outcome } from "../run/entries.ts";
import type { Content } from "../run/entry-parts.ts";
import type { Lease } from "../run/lease.ts";
import { type Call, isUncertain } from "../run/state.ts";
import type { Scope } from "../run/turn.ts";
import { checksum, shortDigest } from "../util/hash.ts";

export const NOT_AWAITED = "Not run: the code did not wait for it.";

export function finishedEntry(
  call: Call,
  outcome: Outcome,
  content: Content,
  confirmedBy?: string,
): Extract<NewEntry, { type: "call.finished" }> {
  // A repeated write is a repeat even though each gets a new reference back.
  const told = call.write && outcome === "done" ? null : checksum(content.text);
  const fingerprint = shortDigest([call.tool, call.fixed?.input ?? call.arguments, told]).slice(0, 16);
  return {
    type: "call.finished",
    call: call.id,
    tool: call.tool,
    outcome,
    result: content,
    preface: preface(call),
    confirmedBy,
    fingerprint,
  };
}

/** The model must learn that what ran is not what it asked for. */
function preface({ editedBy, fixed, decisions }: Call): string | undefined {
  const edit = editedBy && fixed ? `[${editedBy} changed the arguments to ${freeArguments(fixed)}.]\n` : "";
  const notes = decisions.map(({ by, note }) => (note ? `[Note from ${by}: ${note}]\n` : ""));
  return `${edit}${notes.join("")}` || undefined;
}

/** A call that is not run again. If an earlier try may have landed, that is still to be found out. */
export function notDoneEntry(call: Call, outcome: Outcome, text: string): NewEntry {
  if (call.uncertainSince === undefined) return finishedEntry(call, outcome, { text });
  return { type: "call.unknown", call: call.id, cause: `A try ended with: ${call.cause}. Then: ${text}` };
}

export function giveUpEntry(call: Call): NewEntry {
  return finishedEntry(call, "unknown", {
    text: `It is not known whether this happened: ${call.cause ?? "the worker was lost"}`,
  });
}

/** Gives each call that is still open its one result, as the run ends. */
export function abandonCalls(lease: Lease): void {
  for (const call of lease.state.calls.values()) {
    if (call.finished) continue;
    lease.propose(
      isUncertain(call) ? giveUpEntry(call) : notDoneEntry(call, "skipped", "Not run: the run ended."),
    );
  }
}

/** Whether the turn's later writes may rest on a call that did not happen, or on an answer that is unread. */
export function isUndone(scope: Scope, { tool, finished, child, lastAsked }: Call): boolean {
  if (!finished) return false;
  if (lastAsked?.kind === "question") return true;
  const acts = child !== undefined || kitOf(scope).tools.get(tool)?.effect !== "read";
  return acts && finished.outcome !== "done" && finished.outcome !== "proposed";
}
