import { READ_STORED } from "../../src/calls/stored-text.ts";
import { ToolError } from "../../src/calls/tool-error.ts";
import type { Capability } from "../../src/capabilities/capability.ts";
import type { CallInfo, Tool } from "../../src/definitions/tool.ts";
import type { Call } from "../../src/run/state.ts";
import type { Scope } from "../../src/run/turn.ts";
import { validate } from "../../src/util/json.ts";
import { fromJsonText } from "../../src/workflows/values.ts";
import type { RecordedCall } from "./case.ts";
import { applyEffects } from "./effects.ts";
import { lookedOutside, probe, unfenced } from "./fence.ts";
import { argumentsOf } from "./journal.ts";
import { isSame, show } from "./match.ts";
import type { Tape } from "./tape.ts";

/** Their reads look only at the run, or at the app's own files. */
const SELF_CONTAINED = ["workspace", "skills", "subagents"];
/** The outcomes of a call whose `run` was reached. */
const RAN = ["done", "failed", "unknown"];

interface Replaying {
  tape: Tape;
  scope: Scope;
  call: Call;
  tool: Tool<unknown>;
}

/**
 * The tool as a replay has it. It names each field that it keeps, so a function is never passed on by
 * oversight. Its `allow` also asks the `beforeTool` of the capabilities in `use`.
 */
export function standInTool(replaying: Replaying, use: readonly Capability<unknown>[]): Tool<unknown> {
  const { tape, scope, call, tool } = replaying;
  const { kind, name, spec, input, context, effect, hasOwnRule, bind, marks, outbound } = tool;
  const { artifacts, isQuestion, blocksRun, timeout, allow, approval, recheck } = tool;
  const recorded = (): RecordedCall | undefined => {
    const like = tape.like(scope.agent.name, call);
    return tape.peek(like) ?? like.at(-1);
  };

  /** A rule that asks the real system would see the recorded write, and never the replayed one. */
  function fromRecording(rule: string, barredAs: string, intro: RegExp): true | string {
    const past = recorded();
    (past ? tape.replayed : tape.notScored).add(`${name}'s ${rule}`);
    const bars = (each: RecordedCall): boolean => each.outcome === barredAs && intro.test(each.result);
    if (!past && tape.callsTo(scope.agent.name, call).some(bars))
      tape.gaps.add(`${name}'s ${rule} barred a recorded call, and might have barred this one.`);
    if (!past || !bars(past)) return true;
    tape.take([past]);
    return past.result.replace(intro, "");
  }

  return {
    ...{ kind, name, spec, input, context, effect, hasOwnRule, bind, marks, outbound },
    ...{ artifacts, isQuestion, blocksRun, timeout },
    run: (value, info) => run(replaying, value, info),
    recheck:
      recheck &&
      (() => fromRecording("recheck", "skipped", /^Not run: it was checked again and skipped\. ?/)),
    async allow(value, info) {
      const rules = use.flatMap(({ beforeTool }) =>
        beforeTool ? [() => beforeTool(info, { tool: name, effect, input: value })] : [],
      );
      let isUnknown = false;
      for (const rule of [() => (allow ? allow(value, info) : true), ...rules]) {
        const probed = await probe(rule);
        if (lookedOutside(probed)) isUnknown = true;
        else if (probed.answer() !== true) return probed.answer();
      }
      return !isUnknown || fromRecording("allow", "refused", /^This call to \S+ is not allowed\. ?/);
    },
    approval:
      typeof approval !== "function"
        ? approval
        : async (value, info) => {
            const probed = await probe(() => approval(value, info));
            if (!lookedOutside(probed)) return probed.answer();
            const past = recorded();
            (past ? tape.replayed : tape.notScored).add(`${name}'s approval rule`);
            return !past || past.decision !== undefined || past.outcome === "skipped";
          },
  };
}

async function run(replaying: Replaying, value: unknown, info: CallInfo<unknown>): Promise<unknown> {
  const { tape, scope, call, tool } = replaying;
  const agent = scope.agent.name;
  const ran = (calls: RecordedCall[]): RecordedCall[] => calls.filter(({ outcome }) => RAN.includes(outcome));

  // Anything that is not known to be harmless is a write.
  if (tool.effect !== "read" && tool.effect !== "local") {
    const past = tape.take(ran(tape.like(agent, call)));
    if (!past) tape.notScored.add(`what ${tool.name} returns for other arguments than the recorded ones`);
    if (!past || past.outcome === "done") tape.countWrite();
    if (past) return play(replaying, past, info);
    // A workflow's code needs a result of the right shape.
    const other = call.step && tape.callsTo(agent, call).find(({ outcome }) => outcome === "done");
    return other ? play(replaying, { ...other, effects: undefined }, info) : "Done.";
  }
  const isStep = call.step?.kind === "run";
  if (!isStep && (tool.effect === "local" || isSelfContained(replaying))) {
    const probed = await probe(() => tool.run(value, info));
    if (!probed.refused) return probed.answer();
  }
  const past = tape.takeRead(ran(await sameReads(replaying)));
  if (past && tool.effect === "local") tape.replayed.add(isStep ? "each step.run" : tool.name);
  if (past) return play(replaying, past, info);

  const asked = isStep ? `step.run "${tool.name}"` : `${tool.name} ${show(argumentsOf(call))}`;
  tape.unrecordedReads.push(asked);
  if (tape.liveReads && tool.effect === "read") return unfenced(() => tool.run(value, info));
  tape.gaps.add(`${asked} is not in the recording.`);
  throw new ToolError(
    "This is a replay, and its recording has no result for this call with these arguments.",
  );
}

function isSelfContained({ tape, scope, call, tool }: Replaying): boolean {
  return (
    tool.name === READ_STORED ||
    tape.callsTo(scope.agent.name, call).some(({ kind }) => kind === "delegates") ||
    scope.agent.use.some(
      ({ name, tools }) => SELF_CONTAINED.includes(name) && Array.isArray(tools) && tools.includes(tool),
    )
  );
}

/** A default that is spelt out makes no other call. */
async function sameReads({ tape, scope, call, tool }: Replaying): Promise<RecordedCall[]> {
  const same = tape.sameAs(scope.agent.name, call);
  if (same.length > 0 || call.step?.kind === "run") return same;
  const given = await validate(tool.input, argumentsOf(call));
  for (const each of given.ok ? tape.callsTo(scope.agent.name, call) : []) {
    const past = await validate(tool.input, each.input);
    if (past.ok && given.ok && isSame(past.json, given.json)) same.push(each);
  }
  return same;
}

async function play(
  { tape, call }: Replaying,
  past: RecordedCall,
  info: CallInfo<unknown>,
): Promise<unknown> {
  tape.played.add(info.operationId);
  if (past.outcome === "unknown") throw new Error("its outcome stayed unknown in the recording");
  if (past.outcome === "failed") throw new ToolError(past.result.replace(/^Error: /, ""));
  if (past.partial) tape.gaps.add(`The recording has only the start of ${past.tool}'s result.`);
  await applyEffects(info, past.effects);
  if (!call.step) return past.result;
  try {
    return fromJsonText(past.result);
  } catch {
    // Only a person's word said that the write happened.
    return undefined;
  }
}
