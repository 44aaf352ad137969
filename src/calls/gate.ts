import { readRule, type Terms } from "../approvals/rule.ts";
import type { Fixed, Outcome } from "../run/entries.ts";
import type { Call } from "../run/state.ts";
import { digestOf } from "../util/hash.ts";
import { parseJson, validate } from "../util/json.ts";
import { describeError, shorten } from "../util/text.ts";
import { callHook, type Judged, type Scope } from "./invoke.ts";

/** Why a call may not run. `text` is for the model, or for the person who edited the call. */
export interface Barred {
  outcome: Extract<Outcome, "invalid" | "refused">;
  text: string;
}

export const isBarred = (result: Judged | Barred): result is Barred => "outcome" in result;

const invalid = (text: string): Barred => ({ outcome: "invalid", text: shorten(text, 4000) });

/** The exact call. Its digest holds the call's id, so that an approval can't serve for an equal call. */
export function fix({ runId }: Scope, { call, input, transformed }: Judged): Fixed {
  return {
    input,
    transformed,
    digest: digestOf({ runId, call: call.id, tool: call.tool, input, transformed }),
  };
}

/** Checks the arguments: those that were approved or begun, if any, else the model's. */
export async function checkArguments(scope: Scope, call: Call): Promise<Judged | Barred> {
  if (call.fixed) {
    const judged = await checkInput(scope, call, call.fixed.input);
    if (isBarred(judged)) return invalid(`The tool changed while this call waited. ${judged.text}`);
    if (fix(scope, judged).digest === call.fixed.digest) return judged;
    return invalid(
      "The tool changed while this call waited, and would now get other arguments than were approved.",
    );
  }
  let given: unknown;
  try {
    given = parseJson(call.arguments.trim() || "{}");
  } catch (error) {
    return invalid(`The arguments are not valid JSON: ${describeError(error)}`);
  }
  return checkInput(scope, call, given);
}

export async function checkInput(scope: Scope, call: Call, given: unknown): Promise<Judged | Barred> {
  const { agent } = scope;
  const tool = agent.toolsByName.get(call.tool);
  if (!tool) {
    return invalid(
      `There is no tool named "${call.tool}". The tools are: ${[...agent.toolsByName.keys()].join(", ")}.`,
    );
  }
  const checked = await validate(tool.input, given);
  if (!checked.ok) return invalid(`The arguments do not fit ${tool.name}:\n${checked.problem}`);
  const context =
    tool.context && tool.context !== agent.context
      ? await validate(tool.context, scope.created.context)
      : ({ ok: true, value: scope.context } as const);
  if (!context.ok) return invalid(`This run's context does not fit ${tool.name}:\n${context.problem}`);
  const { json: input, value, transformed } = checked;
  return { call, tool, input, value, transformed, context: context.value };
}

/** Only `true` allows, so that a rule that forgets to return fails closed. */
export async function checkAllowed(scope: Scope, judged: Judged): Promise<Judged | Barred> {
  const { allow, name } = judged.tool;
  const answer = allow ? await callHook(scope, judged, allow) : true;
  if (answer === true) return judged;
  return { outcome: "refused", text: `This call to ${name} is not allowed.${reasonIn(answer)}` };
}

export const reasonIn = (answer: unknown): string =>
  typeof answer === "string" && answer ? ` ${shorten(answer, 2000)}` : "";

/** Null if the call needs no approval. */
export async function ruleFor(scope: Scope, judged: Judged): Promise<Terms | null> {
  const { approval } = judged.tool;
  const given = typeof approval === "function" ? await callHook(scope, judged, approval) : approval;
  return readRule(given, {
    people: scope.rt.app.people,
    now: scope.rt.now(),
    requester: scope.created.requester,
  });
}
