import { holdsSecret } from "../boundaries/redact.ts";
import { finishedEntry } from "../calls/finish.ts";
import type { Entry } from "../run/entries.ts";
import { patiently } from "../run/lease.ts";
import { type Move, RunEnds, type Turn } from "../run/turn.ts";
import { validate } from "../util/json.ts";
import { waitForCode } from "./outgrown.ts";
import { Program } from "./program.ts";
import { flowOf } from "./round.ts";
import { stepsFor } from "./steps.ts";
import type { Pending } from "./strand.ts";
import type { Awaitables, Steps } from "./types.ts";
import { fromJsonText, wholeText } from "./values.ts";

export interface Code {
  digest: string;
  run(input: unknown, step: Steps<unknown, Awaitables>): unknown;
}

const MAX_STEPS = 100_000;

/** By the entry that began or continued a run, so that a program lasts for as long as its journal is cached. */
const programs = new WeakMap<Entry | Turn, Program>();

/** Brings the code to where the journal stands, and adds the steps that it then asks for. */
export async function followJournal(turn: Turn, code: Code): Promise<Program | Move> {
  const { rt, lease, state } = turn;
  const flow = flowOf(state);
  const owner = rt.inWorker ? turn : (state.continued.at(-1) ?? state.created);
  const program = programs.get(owner) ?? (await startProgram(turn, code));
  programs.set(owner, program);

  for (;;) {
    const mismatch = await patiently(rt, () => program.catchUp(flow));
    if (mismatch) return waitForCode(turn, turn.secrets.redact(mismatch));
    if (flow.code !== code.digest) {
      lease.record({ type: "workflow.revised", code: code.digest });
      rt.log("info", "A workflow's code has changed, and still fits its run.", {
        runId: turn.runId,
        agent: turn.agent.name,
      });
    }
    if (program.asking.size === 0) break;
    for (const { asked } of program.asking) for (const request of asked) addStep(turn, request);
  }
  turn.stepTool = (call) => program.requests.get(call.id)?.tool;
  return program;
}

export async function startProgram(
  { rt, agent, context, state: { created } }: Turn,
  { run }: Code,
): Promise<Program> {
  const given = fromJsonText(await patiently(rt, () => wholeText(rt.blobs, created.input)));
  return Program.start(rt.blobs, async (strand) => {
    const input = agent.input && (await validate(agent.input, given));
    if (!input?.ok) throw new Error(`The run's input no longer fits the workflow:\n${input?.problem}`);
    return run(input.value, stepsFor({ agent, context, created }, strand));
  });
}

function addStep({ rt, lease, state, secrets: { redact } }: Turn, request: Pending): void {
  const { steps } = flowOf(state);
  if (steps.size >= MAX_STEPS)
    throw new RunEnds({
      status: "failed",
      reason: `It took ${MAX_STEPS} steps, which is the most for one run.`,
    });
  const { kind, name, digest, mailbox, fan, strand } = request;
  const id = String(steps.size + 1);
  const hasSecret = request.arguments !== undefined && holdsSecret(fromJsonText(request.arguments), redact);
  lease.record({
    type: "step.started",
    call: id,
    within: strand.id,
    kind,
    name: redact(name),
    digest,
    arguments: hasSecret ? undefined : request.arguments,
    until: request.until?.(rt.now()),
    mailbox,
    fan,
  });
  const call = steps.get(id);
  const text = "The arguments hold a secret. A tool gets one from call.secret().";
  if (call && hasSecret) lease.record(finishedEntry(call, "invalid", { text }));
}
