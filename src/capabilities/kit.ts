import { roleOf } from "../children/role.ts";
import type { Tool } from "../definitions/tool.ts";
import { definitionOf } from "../done/definition.ts";
import { describeLessons } from "../lessons/taught.ts";
import type { ToolSpec } from "../model/model.ts";
import { asKept } from "../records/redaction.ts";
import { type Call, isReviewer, type RunState } from "../run/state.ts";
import { RunEnds, type Scope } from "../run/turn.ts";
import { SECOND } from "../util/duration.ts";
import { shortDigest } from "../util/hash.ts";
import { byteLength, describeError } from "../util/text.ts";
import { callUser, runInfo } from "./run-info.ts";

/** The tools that a run has at one moment. */
export interface Kit {
  tools: Map<string, Tool<unknown>>;
  specs: ToolSpec[];
  bytes: number;
  digest: string;
}

/** Chat Completions takes no more. */
export const MAX_TOOLS = 128;
const INSTRUCTIONS_TIMEOUT_MS = 5 * SECOND;

export function makeKit(list: readonly Tool<unknown>[]): Kit {
  const tools = new Map(list.map((tool) => [tool.name, tool]));
  const twice = list.find((tool) => tools.get(tool.name) !== tool);
  if (twice) throw new Error(`The tool name "${twice.name}" is used twice.`);
  if (tools.size > MAX_TOOLS)
    throw new Error(`The agent has ${tools.size} tools, and a model takes ${MAX_TOOLS}.`);
  const specs = [...tools.values()].map((tool) => tool.spec);
  return { tools, specs, bytes: byteLength(JSON.stringify(specs)), digest: shortDigest(specs) };
}

const kits = new WeakMap<RunState, { version: number; kit: Kit }>();

export function kitOf(scope: Scope): Kit {
  const { agent, state } = scope;
  const makers = agent.use.flatMap(({ tools }) => (typeof tools === "function" ? [tools] : []));
  const allowed = state.created.parent?.tools;
  if (makers.length === 0 && !allowed) return agent.kit;
  const known = kits.get(state);
  if (known?.version === state.valuesVersion) return known.kit;

  const run = runInfo(scope, AbortSignal.abort());
  let kit: Kit;
  try {
    const all = [...agent.kit.tools.values(), ...makers.flatMap((make) => make(run))];
    kit = makeKit(allowed ? all.filter((tool) => allowed.includes(tool.name)) : all);
  } catch (error) {
    throw new RunEnds({
      status: "failed",
      reason: `The agent's tools could not be listed: ${scope.secrets.redact(describeError(error, asKept(scope)))}`,
    });
  }
  kits.set(state, { version: state.valuesVersion, kit });
  return kit;
}

export function toolOf(scope: Scope, call: Call): Tool<unknown> | undefined {
  const tool =
    call.step && call.step.kind !== "tool" ? scope.stepTool?.(call) : kitOf(scope).tools.get(call.tool);
  return tool && scope.rt.standIn ? scope.rt.standIn(scope, call, tool) : tool;
}

const SUGGESTING =
  "You can only suggest changes. Call the tools that you would use: writes are recorded as proposals, and not run.";

export async function instructionsOf(scope: Scope): Promise<string> {
  const { agent, context } = scope;
  const own = scope.state.created.parent?.instructions ?? roleOf(scope)?.instructions ?? agent.instructions;
  const parts = [typeof own === "string" ? own : await evaluate(scope, () => own(context))];
  // Those of capabilities say how to do the work, which is not a reviewer's task.
  for (const { instructions } of isReviewer(scope.state) ? [] : agent.use) {
    if (typeof instructions === "string") parts.push(instructions);
    else if (instructions)
      parts.push(await evaluate(scope, (signal) => instructions(runInfo(scope, signal))));
  }
  parts.push(describeLessons(scope.state.created.lessons));
  if (agent.mode === "suggest") parts.push(SUGGESTING);
  parts.push(definitionOf(scope)?.instructions ?? "");
  return parts.filter(Boolean).join("\n\n");
}

async function evaluate(scope: Scope, make: (signal: AbortSignal) => unknown): Promise<string> {
  const text = await callUser(scope, INSTRUCTIONS_TIMEOUT_MS, make);
  if (typeof text !== "string")
    throw new Error(`an instructions function returned ${typeof text}, not text.`);
  return scope.secrets.redact(text);
}
