import { callUser } from "../capabilities/run-info.ts";
import { modelOf, windowOf } from "../context/window.ts";
import { asKept } from "../records/redaction.ts";
import type { Changes } from "../run/changes.ts";
import type { Content } from "../run/entry-parts.ts";
import { patiently } from "../run/lease.ts";
import type { Turn } from "../run/turn.ts";
import { StorageError } from "../storage/store.ts";
import { toText } from "../util/json.ts";
import { describeError, KB, MB } from "../util/text.ts";
import { INLINE_VALUE_BYTES, NO_RESULT, toJsonText } from "../workflows/values.ts";
import { callInfo, type Judged, timeoutOf } from "./invoke.ts";
import { keepText, MAX_INLINE_BYTES, previewOnly, READ_STORED } from "./stored-text.ts";

/** Shared by a turn's results, which bounds its commit. */
const INLINE_BYTES_A_TURN = MB;
const MIN_INLINE_BYTES = KB / 2;

/** A result as the model may read it: without secrets, and after the capabilities have had their say. */
export async function resultText(
  turn: Turn,
  judged: Judged,
  result: unknown,
  changes?: Changes,
): Promise<string> {
  const { name, effect } = judged.tool;
  let text = turn.secrets.redact(judged.call.step ? toJsonText(result) : toText(result)) || NO_RESULT;
  for (const capability of turn.agent.use) {
    if (!capability.afterTool) continue;
    try {
      const replaced = await callUser(turn, timeoutOf(turn, judged.tool), (signal) =>
        capability.afterTool?.(callInfo(turn, judged, signal, changes), {
          tool: name,
          effect,
          input: judged.value,
          result: text,
        }),
      );
      if (typeof replaced === "string") text = turn.secrets.redact(replaced);
    } catch (error) {
      return `The call has ended, but its result is withheld, since ${capability.name} could not check it: ${describeError(error, asKept(turn))}`;
    }
  }
  return text;
}

export function keepResult(turn: Turn, { tool, call }: Judged, text: string): Promise<Content> {
  const { rt, runId, state } = turn;
  const redact = asKept(turn);
  if (call.step) return keepText(rt.blobs, runId, text, { inlineBytes: INLINE_VALUE_BYTES, redact });
  // A byte for each token of the window: a third of it at most.
  const share = Math.min(INLINE_BYTES_A_TURN, windowOf(turn, modelOf(turn))) / state.calls.size;
  // A page that was asked for is not put away again.
  const room = tool.name === READ_STORED ? INLINE_BYTES_A_TURN / state.calls.size : share;
  const inlineBytes = Math.floor(Math.max(MIN_INLINE_BYTES, Math.min(MAX_INLINE_BYTES, room)));
  return keepText(rt.blobs, runId, text, { inlineBytes, redact });
}

/** Never rejects: that the write happened must be recorded, even if what it returned can't be. */
export async function keepWriteResult(
  turn: Turn,
  judged: Judged,
  result: unknown,
  changes?: Changes,
): Promise<Content> {
  let text = "";
  try {
    text = await resultText(turn, judged, result, changes);
    return await patiently(turn.rt, () => keepResult(turn, judged, text));
  } catch (error) {
    const cause = describeError(error, asKept(turn));
    return error instanceof StorageError
      ? previewOnly(text, cause, asKept(turn))
      : { text: `It was done, but its result could not be read: ${cause}` };
  }
}
