import { toNanos } from "../budget/money.ts";
import { clash } from "../files/ref.ts";
import { addMarks, type Changes } from "./changes.ts";
import type { EntryOf } from "./entries.ts";
import type { Child, RunState } from "./state.ts";

export function applyChanges(state: RunState, changes: Changes = {}): void {
  const { state: values, files, notes, flags = [], marks, lacking } = changes;
  for (const [key, value] of Object.entries(values ?? {})) {
    state.values.set(key, value);
    state.valuesVersion++;
  }
  if (files && Object.keys(files).length > 0) {
    // A new map, so that a call that is under way keeps the one that it began with.
    const next = new Map(state.files);
    for (const [path, ref] of Object.entries(files)) {
      if (ref) next.set(path, ref);
      else next.delete(path);
    }
    state.files = next;
  }
  if (notes) state.notes.push(...notes);
  for (const flag of flags) state.flags.add(flag);
  if (marks) state.marks = addMarks(state.marks, marks);
  if (lacking) state.conclusion = { status: "failed", reason: `Blocked: ${lacking}`, lacking };
}

/** A child whose work would replace another's, in an exclusive file, has failed, and its files are dropped. */
function withoutOverwrite({ files }: RunState, entry: EntryOf<"child.ended">): EntryOf<"child.ended"> {
  const { began = {}, changes } = entry;
  const path = Object.keys(began).find(
    (path) => ![began[path], changes.files?.[path]?.sha256].includes(files.get(path)?.sha256 ?? null),
  );
  if (!path) return entry;
  const kept = { ...entry, changes: { ...changes, files: undefined } };
  const reason = `${path} was changed by another while it worked, so its files were left in its own run. Run the two in turn, or as items of step.each.`;
  return entry.status === "succeeded" ? { ...kept, status: "failed", reason } : kept;
}

export function applyChildEnd(state: RunState, told: EntryOf<"child.ended">): void {
  const entry = withoutOverwrite(state, told);
  const child = state.children.findLast(({ runId }) => runId === entry.runId);
  if (!child || child.ended) return;
  child.ended = entry;
  // A name is a file or a folder. If a sibling made it the other, the later child's stands.
  const added = Object.entries(entry.changes.files ?? {}).flatMap(([path, ref]) => (ref ? [path] : []));
  const clashes = [...state.files.keys()].filter((path) => added.some((each) => clash(each, path)));
  applyChanges(state, { files: Object.fromEntries(clashes.map((path) => [path, null])) });
  applyChanges(state, entry.changes);
  const { used } = state;
  used.nanos = used.nanos === null || entry.used.nanos === null ? null : used.nanos + entry.used.nanos;
  used.estimated ||= entry.used.estimated;
  for (const count of ["turns", "toolCalls", "inputTokens", "outputTokens"] as const)
    used[count] += entry.used[count];
  const lane = state.flow?.steps.get(child.call ?? "")?.step.lane;
  if (lane)
    for (const count of ["turns", "toolCalls", "workMs"] as const) lane.used[count] += entry.used[count];
}

export function applyChildNeeds({ children }: RunState, { runId, needs }: EntryOf<"child.needs">): void {
  const child = children.findLast((each) => each.runId === runId);
  if (child) child.needs = needs;
}

/** A run that ends before its child is charged all that the child could spend. */
export function chargeGrant({ used }: RunState, { grant }: Child): void {
  if (used.nanos !== null) used.nanos += toNanos(grant.usd);
  used.estimated = true;
}
