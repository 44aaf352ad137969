import { readLessons } from "../lessons/active.ts";
import { describeCall } from "../records/action.ts";
import { asKept, redactRecord } from "../records/redaction.ts";
import { reportOf } from "../records/report.ts";
import { carryFilesOver, carryOver } from "../run/carry-over.ts";
import { creationEffects } from "../run/create.ts";
import type { Ending } from "../run/entries.ts";
import { newRunId } from "../run/ids.ts";
import type { Effects } from "../run/lease.ts";
import type { RunState } from "../run/state.ts";
import type { Runtime } from "../runtime.ts";
import type { Redact } from "../util/cut.ts";
import { iso, shorten } from "../util/text.ts";
import { releaseThread } from "./thread.ts";

const HISTORY_CHARS = 24_000;
const CHARS = { told: 1500, action: 400, answer: 3000, actions: 12_000 };

/**
 * What must go with the end of a thread's run. Events that reached it too late to be read start the next
 * run in the same commit, so that none is lost.
 */
export async function handOnThread(rt: Runtime, state: RunState, ending: Ending): Promise<Effects> {
  const { thread, agent, earlier = [] } = state.created;
  if (!thread || state.flow?.returned) return { changes: [], signals: [] };
  const history = [...earlier, redactRecord(rt, recount(state, ending, asKept({ rt })))];
  while (history.length > 1 && history.join("").length > HISTORY_CHARS) history.shift();

  const runId = newRunId(rt.now());
  const unread = await Promise.all(
    state.unreadEvents.map(async (event) => ({
      ...event,
      input: await carryOver(rt, event.input, runId),
      changes: await carryFilesOver(rt, event.changes, runId),
    })),
  );
  const [first, ...rest] = unread;
  if (!first)
    return {
      changes: [releaseThread(rt, thread, { lastRun: state.created.runId, history, marks: state.marks })],
      signals: [],
    };
  const { trigger, input, context, from, slack } = first;
  const changes = { ...first.changes, marks: state.marks };
  const definition = rt.agents.get(agent);
  const lessons = definition && (await readLessons(rt, definition, context));
  return creationEffects(
    rt,
    {
      runId,
      agent,
      trigger,
      input,
      changes,
      context,
      requester: from,
      slack,
      thread,
      earlier: history,
      lessons,
    },
    rest,
  );
}

/** A run in brief, for those after it. What it did comes from its report, not from its own word. */
function recount(state: RunState, { status, output, reason }: Ending, redact: Redact): string {
  const { done, uncertain } = reportOf(state, redact);
  const actions = [
    ...uncertain.map((each) => `May or may not have happened: ${describeCall(each, CHARS.action, redact)}`),
    ...done.map(
      (each) =>
        `Done: ${describeCall(each, CHARS.action, redact)} -> ${shorten(each.evidence, CHARS.action, redact)}`,
    ),
  ];
  return [
    `Run of ${iso(state.created.at)}, ${status}${reason ? `: ${shorten(reason, CHARS.action, redact)}` : ""}`,
    ...[state.created.input.text, ...state.heard.slice(-3)].map(
      (text) => `Told: ${shorten(text, CHARS.told, redact)}`,
    ),
    shorten(actions.join("\n"), CHARS.actions, redact),
    output && `Answer: ${shorten(output, CHARS.answer, redact)}`,
  ]
    .filter(Boolean)
    .join("\n");
}
