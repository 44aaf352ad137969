import type { SecretSources } from "../../src/boundaries/secrets.ts";
import { type Capability, capability } from "../../src/capabilities/capability.ts";
import { type RunInfo, runInfo } from "../../src/capabilities/run-info.ts";
import type { App } from "../../src/definitions/app.ts";
import type { Agent } from "../../src/definitions/job.ts";
import { isReview } from "../../src/done/check.ts";
import type { Model } from "../../src/model/model.ts";
import type { Changes } from "../../src/run/changes.ts";
import { fail, LOOK, type Move, type Turn } from "../../src/run/turn.ts";
import type { EvalCase } from "./case.ts";
import { applyEffects } from "./effects.ts";
import { probe, unfenced } from "./fence.ts";
import { standInCheck } from "./stand-in-check.ts";
import type { Tape } from "./tape.ts";

/** The app with no way to reach anyone: no triggers, reports or notices. Its tools are replaced as they are called. */
export function standInApp(app: App, tape: Tape, watch: (model: Model) => Model): App {
  const agents = app.agents.map((agent): Agent => {
    const { definitionOfDone: done, instructions } = agent;
    const role = <Role extends { model?: Model }>(each: Role): Role => ({
      ...each,
      model: each.model && watch(each.model),
    });
    return {
      ...agent,
      model: agent.model && watch(agent.model),
      fallbackModel: agent.fallbackModel && watch(agent.fallbackModel),
      summaryModel: agent.summaryModel && watch(agent.summaryModel),
      roles: agent.roles.map(role),
      on: agent.on.filter((trigger) => trigger.kind !== "cron" && trigger.awaitedAs),
      reportTo: undefined,
      instructions: typeof instructions === "string" ? instructions : lookUp(tape, instructions),
      secrets: standInSecrets(tape, agent.secrets),
      use: standInCapabilities(tape, agent),
      drive: agent.drive && agent.code === undefined ? (turn) => replayCodingAgent(tape, turn) : agent.drive,
      definitionOfDone: done && {
        ...done,
        checks: done.checks.map((check) => (isReview(check) ? check : standInCheck(tape, agent.name, check))),
      },
    };
  });
  const { kind, name, people, review } = app;
  return { kind, name, people, review, agents, alerts: {}, tokens: {}, retention: false };
}

/** For a function that only looks something up, and so may go out along with live reads. */
function lookUp<Given, Result>(tape: Tape, find: (given: Given) => Result): (given: Given) => Result {
  return tape.liveReads ? (given) => unfenced(() => find(given)) : find;
}

function standInSecrets(tape: Tape, secrets: SecretSources): SecretSources {
  return Object.fromEntries(
    Object.entries(secrets).map(([name, source]) => {
      if (typeof source === "string") return [name, source];
      return [name, tape.liveReads ? lookUp(tape, source) : `stand-in-for-the-secret-${name}`];
    }),
  );
}

/** `beforeTool` is left to the stand-in tool, and `afterRun` is never called. */
function standInCapabilities(tape: Tape, agent: Agent): Capability<unknown>[] {
  const startOf = ({ role }: RunInfo<unknown>): EvalCase["starts"][number] | undefined =>
    tape.recorded.starts.find((each) => each.agent === agent.name && each.role === role);

  async function hook(label: string, work: () => unknown): Promise<string | undefined> {
    const probed = await probe(work);
    if (!probed.refused) return probed.answer() as string | undefined;
    tape.notScored.add(label);
    tape.gaps.add(`${label} tried to ${probed.refused}, and was left out.`);
    return undefined;
  }

  const use = agent.use.map((each): Capability<unknown> => {
    const { kind, name, tools, secrets, roles, modelSettings, instructions } = each;
    const { beforeRun, beforeModel, afterModel, afterTool } = each;
    return {
      ...{ kind, name, tools, secrets, roles, modelSettings },
      instructions: typeof instructions === "function" ? lookUp(tape, instructions) : instructions,
      beforeRun:
        beforeRun &&
        ((run) => (startOf(run) ? undefined : hook(`${name}'s beforeRun`, () => beforeRun(run)))),
      beforeModel: beforeModel && ((...given) => hook(`${name}'s beforeModel`, () => beforeModel(...given))),
      afterModel: afterModel && ((...given) => hook(`${name}'s afterModel`, () => afterModel(...given))),
      afterTool:
        afterTool &&
        ((call, done) => {
          // A recorded result has been through it already.
          if (!tape.played.has(call.operationId))
            return hook(`${name}'s afterTool`, () => afterTool(call, done));
          tape.replayed.add(`${name}'s afterTool`);
          return undefined;
        }),
    };
  });
  if (!agent.use.some(({ beforeRun }) => beforeRun)) return use;
  const recordedStart = capability<unknown>({
    name: "recorded_start",
    async beforeRun(run) {
      const start = startOf(run);
      if (start) tape.replayed.add("the beforeRun hooks");
      await applyEffects(run, start?.effects);
      return start?.text;
    },
  });
  return [...use, recordedStart];
}

/** Its program is never started. */
async function replayCodingAgent(tape: Tape, turn: Turn): Promise<Move> {
  const { agent, lease, runId } = turn;
  if (!(await lease.hold())) return LOOK;
  const past =
    tape.codingRuns.get(runId) ??
    tape.take(tape.recorded.codingAgents.filter((each) => each.agent === agent.name));
  if (!past) {
    tape.doubts.add(`The coding agent "${agent.name}" is never started, and the recording has no run of it.`);
    return fail("An eval does not start a coding agent.");
  }
  if (tape.codingRuns.has(runId))
    return { to: "end", ending: { status: past.status, output: past.output, reason: past.reason } };
  tape.codingRuns.set(runId, past);
  tape.replayed.add(`the coding agent "${agent.name}"`);
  const changes: Changes = {};
  await applyEffects(runInfo(turn, AbortSignal.abort(), changes), past.effects);
  lease.record({ type: "hook.ran", hook: "replay", changes });
  return LOOK;
}
