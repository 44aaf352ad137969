import { redactError, redactJson } from "../boundaries/redact.ts";
import { ToolError } from "../calls/tool-error.ts";
import { type Files, openFiles } from "../files/files.ts";
import type { Identity } from "../people/identity.ts";
import { asKept } from "../records/redaction.ts";
import { addMarks, type Changes, type Marks } from "../run/changes.ts";
import type { Scope } from "../run/turn.ts";
import type { SharedStore } from "../storage/scoped-store.ts";
import { runLog } from "../telemetry/run-log.ts";
import type { Log } from "../util/log.ts";
import { KB, shorten } from "../util/text.ts";
import { withTimeout } from "../util/time.ts";

/** What tools and hooks know of their run. Its changes count only when `run`, or a hook, returns. */
export interface RunInfo<Context = Record<string, unknown>> {
  runId: string;
  agent: string;
  /** The run's context. The model can't change it. */
  context: Context;
  /** Who asked for the run, if its trigger knows. */
  requester?: Identity;
  /** Stands for the key of the run's thread, or of its parent's. */
  thread?: string;
  /** For a child run: its role, and how many runs are above it. */
  role?: string;
  depth: number;
  /** Aborts at the timeout. Pass it to `fetch`. */
  signal: AbortSignal;
  files: Files;
  /** Within an item of a workflow, a prefix for paths that no other item has. Else empty. */
  itemFolder: string;
  /** JSON that lasts as long as the run. What is `shown` is part of the run in the API, and of its case record. */
  state: { get(key: string): unknown; set(key: string, value: unknown, options?: { shown?: boolean }): void };
  /** Adds to the case record, which outlasts compaction. */
  note(text: string): void;
  /** Puts a sentence under `needsYou` in the report. The run goes on. */
  flag(text: string): void;
  /** Writes a line to the app's log, with the run's id, and redacted. */
  log: Log;
  /** A text as records keep it: without secrets, and after the app's `redact`. Half of a match is not found, so cut after this. */
  asKept(text: string): string;
  /** What the run has seen so far. */
  marks: Marks;
  mark(marks: Marks): void;
  /** One of the agent's `secrets`. Wherever its value turns up, it is kept from the model and the journal. */
  secret(name: string): Promise<string>;
  /** Lasts across the agent's runs. A change to it counts at once. */
  store: SharedStore;
}

const MAX_STATE_CHARS = 512 * KB;
const MAX_NOTES_CHARS = 20_000;
const MAX_FLAG_CHARS = 1000;

export function runInfo(
  scope: Scope,
  signal: AbortSignal,
  changes: Changes = {},
  readable?: readonly string[],
): RunInfo<unknown> {
  const { rt, runId, agent, context, state, secrets } = scope;
  const { requester, thread, parent } = state.created;
  const { redact } = secrets;
  return {
    runId,
    agent: agent.name,
    context,
    requester,
    thread: thread ?? parent?.thread,
    role: parent?.role,
    depth: parent?.depth ?? 0,
    signal,
    files: openFiles({ blobs: rt.blobs, runId, snapshot: state.files, changes, redact, readable }),
    itemFolder: parent?.itemFolder ?? "",
    state: {
      get: (key) =>
        structuredClone(
          (changes.state && Object.hasOwn(changes.state, key) ? changes.state[key] : state.values.get(key))
            ?.value,
        ),
      set(key, value, { shown } = {}) {
        const kept = redactJson({ value, shown }, redact);
        if (JSON.stringify(kept).length > MAX_STATE_CHARS)
          throw new Error(`The state "${key}" is over ${MAX_STATE_CHARS / KB} KB. Use a file.`);
        changes.state = { ...changes.state, [key]: { ...kept, value: kept.value ?? null } };
      },
    },
    note(text) {
      const notes = [...(changes.notes ?? []), redact(text)];
      if ([...state.notes, ...notes].join("").length > MAX_NOTES_CHARS)
        throw new ToolError(`The notes are full, at ${MAX_NOTES_CHARS} characters.`);
      changes.notes = notes;
    },
    flag(text) {
      changes.flags = [...(changes.flags ?? []), shorten(redact(text), MAX_FLAG_CHARS, asKept(scope))];
    },
    log: runLog(scope),
    asKept: asKept(scope),
    get marks() {
      return addMarks(state.marks, changes.marks);
    },
    mark(marks) {
      changes.marks = addMarks(changes.marks, marks);
    },
    secret: secrets.get,
    store: agent.store,
  };
}

/** Calls the user's code within a time, and keeps secrets out of what it throws. */
export async function callUser<T>(
  scope: Scope,
  ms: number,
  work: (signal: AbortSignal) => T | Promise<T>,
  outer?: AbortSignal,
): Promise<T> {
  try {
    return await withTimeout(ms, work, outer);
  } catch (error) {
    throw redactError(error, scope.secrets.redact);
  }
}
