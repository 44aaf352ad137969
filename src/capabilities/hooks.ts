import { asKept } from "../records/redaction.ts";
import { type Changes, ifAny } from "../run/changes.ts";
import type { Ending } from "../run/entries.ts";
import { isReviewer } from "../run/state.ts";
import { RunEnds, type Scope, type Turn } from "../run/turn.ts";
import { StorageError } from "../storage/store.ts";
import { MINUTE } from "../util/duration.ts";
import { describeError, KB, shorten } from "../util/text.ts";
import type { Capability } from "./capability.ts";
import { callUser, type RunInfo, runInfo } from "./run-info.ts";

const HOOK_TIMEOUT_MS = MINUTE;
const MAX_SAID_CHARS = 100 * KB;

type HookName = "beforeRun" | "beforeModel" | "afterModel" | "afterRun";
type Invoke = (capability: Capability<unknown>, run: RunInfo<unknown>) => unknown;

export const hasHook = ({ agent }: Scope, hook: keyof Capability): boolean =>
  agent.use.some((each) => each[hook]);

/** Calls each capability's hook in turn, and records what they said and changed as one entry. */
async function runHooks(turn: Turn, hook: HookName, invoke: Invoke): Promise<void> {
  await turn.secrets.learnAll();
  const changes: Changes = {};
  const said: string[] = [];
  const signals = new AbortController();
  const run = runInfo(turn, signals.signal, changes);
  for (const capability of turn.agent.use.filter((each) => each[hook])) {
    try {
      const text = await callUser(turn, HOOK_TIMEOUT_MS, () => invoke(capability, run));
      if (typeof text === "string" && text && hook !== "afterRun")
        said.push(shorten(turn.secrets.redact(text), MAX_SAID_CHARS, asKept(turn)));
    } catch (error) {
      signals.abort();
      throw error instanceof StorageError
        ? error
        : new Error(`${capability.name}'s ${hook}: ${describeError(error, asKept(turn))}`);
    }
  }
  // A reviewer must see the files as the work left them.
  if (isReviewer(turn.state)) changes.files = undefined;
  turn.lease.record({
    type: "hook.ran",
    hook,
    text: said.join("\n\n") || undefined,
    changes: ifAny(structuredClone(changes)),
  });
}

/** Runs the hooks that come before a model call, unless they have run for this one. Resolves to whether any did. */
export async function beforeModelHooks(turn: Turn): Promise<boolean> {
  const { lease, state } = turn;
  const due = (["beforeRun", "beforeModel"] as const).find(
    (hook) => hasHook(turn, hook) && !state.hooksRun.has(hook),
  );
  if (!due) return false;
  if (!(await lease.hold())) return true;
  await runHooks(turn, due, (capability, run) => capability[due]?.(run, state.messages));
  return true;
}

/** The reply is already a fact, so a hook that throws ends the run: going on would skip its check. */
export async function afterModelHooks(turn: Turn): Promise<void> {
  const reply = turn.state.messages.at(-1);
  if (reply?.role !== "assistant" || !hasHook(turn, "afterModel")) return;
  try {
    await runHooks(turn, "afterModel", (capability, run) => capability.afterModel?.(run, reply));
  } catch (error) {
    throw new RunEnds({ status: "failed", reason: describeError(error, asKept(turn)) });
  }
}

/** The run ends whatever these do. */
export async function afterRunHooks(turn: Turn, ending: Ending): Promise<void> {
  if (!hasHook(turn, "afterRun") || turn.state.hooksRun.has("afterRun")) return;
  try {
    await runHooks(turn, "afterRun", (capability, run) => capability.afterRun?.(run, ending));
  } catch (error) {
    turn.rt.log("error", "A hook threw.", {
      runId: turn.runId,
      agent: turn.agent.name,
      cause: describeError(error, asKept(turn)),
    });
  }
}
