import { SetupError } from "../../src/definitions/setup-error.ts";
import { changesWorld } from "../../src/definitions/tool.ts";
import { reportOf } from "../../src/records/report.ts";
import type { Changes } from "../../src/run/changes.ts";
import type { Entry, EntryOf } from "../../src/run/entries.ts";
import type { Content } from "../../src/run/entry-parts.ts";
import { openApprovals, type RunState } from "../../src/run/state.ts";
import { iso } from "../../src/util/text.ts";
import {
  CASE_VERSION,
  type Decision,
  type EvalCase,
  type RecordedArrival,
  type RecordedCall,
  type RecordedVerdict,
  type Told,
} from "./case.ts";
import { type ReadBlob, toEffects } from "./effects.ts";
import { drawExpectations } from "./expectations.ts";
import { argumentsOf, itemOf, type PastCall, pastCalls, walk } from "./journal.ts";

/** Where a recorded run is read from. Each resolves to nothing for what it does not have. */
export interface Source {
  trace(runId: string): Promise<Entry[] | undefined>;
  blob: ReadBlob;
}

const only = <Type extends Entry["type"]>(entries: readonly Entry[], type: Type): EntryOf<Type>[] =>
  entries.filter((entry): entry is EntryOf<Type> => entry.type === type);

const isCoding = (entries: Entry[]): boolean => only(entries, "outside.started").length > 0;

/** Makes a case of a run that has ended. `missing` names the children and blobs that the source lacks. */
export async function recordCase(
  source: Source,
  runId: string,
): Promise<{ recorded: EvalCase; missing: string[]; isRedacted: boolean }> {
  const missing = new Set<string>();
  const read: ReadBlob = async (key) => (await source.blob(key)) ?? void missing.add(key);
  const family: Entry[][] = [];
  const ids = [runId];
  for (const id of ids) {
    const entries = await source.trace(id);
    if (!entries) missing.add(id);
    else family.push(entries);
    ids.push(...only(entries ?? [], "child.started").map((child) => child.runId));
  }
  const [root = []] = family;
  const [created] = only(root, "run.created");
  if (!created) throw new SetupError(`There is no run ${runId}.`);
  if (only(root, "run.ended").length <= only(root, "run.continued").length)
    throw new SetupError(`${runId} has not ended. Wait for it, or cancel it.`);
  if (created.parent?.role)
    throw new SetupError(`${runId} is a part of ${created.parent.runId}. Add that run instead.`);
  if (isCoding(root))
    throw new SetupError(`${runId} is a coding agent's. It works outside Belay, so it can't be replayed.`);

  const own = family.filter((entries) => !isCoding(entries));
  const past = pastCalls(own);
  const calls: RecordedCall[] = [];
  for (const each of past) calls.push(...(await recordCall(each, created.agent, read)));
  const { agent, context, trigger, requester, slack, thread, earlier } = created;
  const lessons = only(own.flat(), "run.created").flatMap((run) =>
    (run.lessons ?? []).map((each) => ({ agent: run.agent, ...each })),
  );
  const recalled = only(root, "thread.recalled").map(({ text }) => text);
  const recording = {
    at: iso(created.at),
    context,
    ...(await toldOf(created, read)),
    ...{ trigger, requester, slack, thread },
    lessons: [...new Map(lessons.map((each) => [each.id, each])).values()],
    earlier: recalled.length > 0 ? [...(earlier ?? []), ...recalled] : earlier,
    arrivals: await arrivalsOf(root, read),
    calls,
    starts: await startsOf(own, read),
    moreBudget: own.flatMap(budgetDecisionsOf),
    verdicts: own.flatMap(verdictsOf),
    codingAgents: await codingAgentsOf(family, read),
  };
  const expect = drawExpectations(own, past, recording);
  return {
    recorded: { version: CASE_VERSION, agent, from: runId, expect, ...recording },
    missing: [...missing],
    isRedacted: only(root, "run.ended").some(({ redacted }) => redacted),
  };
}

async function wholeOf({ stored }: Content, read: ReadBlob): Promise<string | undefined> {
  const bytes = stored && (await read(stored.key));
  return bytes && Buffer.from(bytes).toString();
}

async function toldOf(
  { input, changes }: { input: Content; changes?: Changes },
  read: ReadBlob,
): Promise<Told> {
  return { input: input.text, whole: await wholeOf(input, read), effects: await toEffects(changes, read) };
}

function kindOf({ call, attempted }: PastCall): RecordedCall["kind"] | undefined {
  const step = call.step?.kind ?? "tool";
  if (step === "run") return "step";
  if (step === "wait") return "wait";
  if (call.lastAsked?.kind === "question") return "question";
  if (step !== "tool") return undefined;
  if (call.child) return "delegates";
  if (call.effect === "local") return "local";
  return changesWorld(call.effect) || (!call.effect && attempted !== undefined) ? "write" : "read";
}

async function recordCall(past: PastCall, rootAgent: string, read: ReadBlob): Promise<RecordedCall[]> {
  const { call, finished, agent } = past;
  const kind = kindOf(past);
  if (!kind || finished.outcome === "invalid") return [];
  const whole = await wholeOf(finished.result, read);
  return [
    {
      tool: call.tool,
      kind,
      agent: agent === rootAgent ? undefined : agent,
      item: itemOf(call),
      input: kind === "step" || kind === "wait" ? undefined : argumentsOf(call),
      decision: decisionOf(past),
      outcome: finished.outcome,
      result: whole ?? finished.result.text,
      partial: (finished.result.stored && whole === undefined) || undefined,
      effects: kind === "delegates" ? undefined : await toEffects(finished.changes, read),
      at: kind === "wait" ? iso(finished.at) : undefined,
    },
  ];
}

function decisionOf({ call: { decisions, editedBy, fixed }, finished }: PastCall): Decision | undefined {
  if (finished.outcome === "expired") return { is: "expire" };
  const last = decisions.findLast(({ decision }) => !decision.endsWith("happened"));
  if (!last) return undefined;
  const is = last.decision as Decision["is"];
  const note = decisions.findLast((each) => each.note)?.note;
  return { is, by: editedBy ?? last.by, note, answer: last.answer, edit: editedBy && fixed?.input };
}

async function arrivalsOf(root: Entry[], read: ReadBlob): Promise<RecordedArrival[]> {
  const arrivals: Promise<RecordedArrival>[] = [];
  const timeOf = (state: RunState): Pick<RecordedArrival, "turn" | "when"> =>
    state.request
      ? { turn: state.replies + 1, when: "replying" }
      : { turn: state.replies, when: openApprovals(state).length > 0 || state.parked ? "waiting" : "after" };
  async function arrivalOf(entry: Entry, time: ReturnType<typeof timeOf>): Promise<RecordedArrival> {
    if (entry.type === "message.received") return { kind: "message", ...time, input: entry.text };
    if (entry.type !== "event.received") return { kind: "cancel", ...time, input: "" };
    return {
      kind: "event",
      ...time,
      ...(await toldOf(entry, read)),
      trigger: entry.trigger,
      from: entry.from,
    };
  }
  walk(root, (entry, state) => {
    // An event of a workflow's thread is for its next run.
    const isHeard = entry.type === "message.received" || (entry.type === "event.received" && !state.flow);
    if (isHeard || entry.type === "cancel.requested") arrivals.push(arrivalOf(entry, timeOf(state)));
  });
  return Promise.all(arrivals);
}

async function startsOf(family: Entry[][], read: ReadBlob): Promise<EvalCase["starts"]> {
  const starts: EvalCase["starts"] = [];
  for (const entries of family) {
    const [created] = only(entries, "run.created");
    const ran = only(entries, "hook.ran").find(({ hook }) => hook === "beforeRun");
    if (!created || !ran) continue;
    const effects = await toEffects(ran.changes, read);
    starts.push({ agent: created.agent, role: created.parent?.role, text: ran.text, effects });
  }
  return starts;
}

function budgetDecisionsOf(entries: Entry[]): Decision[] {
  return only(entries, "approval.requested")
    .filter(({ kind }) => kind === "budget")
    .map(({ id }) => {
      const last = only(entries, "approval.decided").findLast((each) => each.id === id);
      return last ? { is: last.decision === "approve" ? "approve" : "deny", by: last.by } : { is: "expire" };
    });
}

function verdictsOf(entries: Entry[]): RecordedVerdict[] {
  const verdicts: RecordedVerdict[] = [];
  walk(entries, (entry, state) => {
    if (entry.type !== "answer.judged" || !entry.checks?.length) return;
    verdicts.push({
      agent: state.created.agent,
      answer: entry.result ?? state.conclusion?.output,
      writes: reportOf(state).done.map(({ tool, input }) => ({ tool, input })),
      checks: entry.checks.flatMap(({ name, problem, inconclusive }) =>
        inconclusive ? [] : [{ name, problem }],
      ),
    });
  });
  return verdicts;
}

async function codingAgentsOf(family: Entry[][], read: ReadBlob): Promise<EvalCase["codingAgents"]> {
  const ends = only(family.flat(), "child.ended");
  const coding: EvalCase["codingAgents"] = [];
  for (const { agent, runId } of only(family.filter(isCoding).flat(), "run.created")) {
    const end = ends.find((each) => each.runId === runId);
    if (!end) continue;
    const { status, output, reason, changes } = end;
    coding.push({ agent, status, output, reason, effects: await toEffects(changes, read) });
  }
  return coding;
}
