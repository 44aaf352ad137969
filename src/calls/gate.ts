import { termsOf } from "../approvals/request.ts";
import type { Terms } from "../approvals/rule.ts";
import { ruleOf } from "../boundaries/permission.ts";
import { holdsSecret } from "../boundaries/redact.ts";
import { kitOf, toolOf } from "../capabilities/kit.ts";
import { cleanPath } from "../files/files.ts";
import { infoOf } from "../files/ref.ts";
import { asKept } from "../records/redaction.ts";
import type { Outcome } from "../run/entries.ts";
import type { Fixed } from "../run/entry-parts.ts";
import type { Call } from "../run/state.ts";
import type { Scope } from "../run/turn.ts";
import { digestOf } from "../util/hash.ts";
import { parseJson, validate } from "../util/json.ts";
import { describeError, shorten } from "../util/text.ts";
import { callHook, callInfo, type Judged } from "./invoke.ts";

/** Why a call may not run. `text` is for the model, or for the person who edited the call. */
export interface Barred {
  outcome: Extract<Outcome, "invalid" | "refused">;
  text: string;
}

export const isBarred = (result: Judged | Barred): result is Barred => "outcome" in result;

const invalid = (scope: Scope, text: string): Barred => ({
  outcome: "invalid",
  text: shorten(text, 4000, asKept(scope)),
});

/** The exact call. Its digest holds the call's id, so that an approval can't serve for an equal call. */
export function fix({ runId }: Scope, { call, tool, input, transformed, files }: Judged): Fixed {
  return {
    input,
    transformed,
    files,
    bound: tool.bind && Object.keys(tool.bind),
    digest: digestOf({ runId, call: call.id, tool: call.tool, input, transformed, files }),
  };
}

/** Checks the arguments: those that were approved or begun, if any, else the model's. */
export async function checkArguments(scope: Scope, call: Call): Promise<Judged | Barred> {
  if (call.fixed) {
    const judged = await checkInput(scope, call, call.fixed.input);
    if (isBarred(judged)) return invalid(scope, `The tool changed while this call waited. ${judged.text}`);
    if (fix(scope, judged).digest === call.fixed.digest) return judged;
    if (digestOf(judged.files) !== digestOf(call.fixed.files))
      return invalid(scope, "A file changed after this call was approved with it.");
    return invalid(
      scope,
      "The tool changed while this call waited, and would now get other arguments than were approved.",
    );
  }
  let given: unknown;
  try {
    given = parseJson(call.arguments.trim() || "{}");
  } catch (error) {
    return invalid(scope, `The arguments are not valid JSON: ${describeError(error)}`);
  }
  return checkInput(scope, call, given);
}

export async function checkInput(scope: Scope, call: Call, given: unknown): Promise<Judged | Barred> {
  const { agent, state } = scope;
  const tool = toolOf(scope, call);
  if (!tool)
    return invalid(
      scope,
      `There is no tool named "${call.tool}". The tools are: ${[...kitOf(scope).tools.keys()].join(", ")}.`,
    );
  // A copy for each call, so that a tool that changes it misleads no other.
  const context = await validate(tool.context ?? agent.context, state.created.context);
  if (!context.ok) return invalid(scope, `This run's context does not fit ${tool.name}:\n${context.problem}`);

  // Last, so that neither the model nor an edit can set a bound argument.
  const bound = Object.entries(tool.bind ?? {}).map(([key, from]) => [key, from(context.value)]);
  const checked = await validate(
    tool.input,
    bound.length > 0 ? { ...Object(given), ...Object.fromEntries(bound) } : given,
  );
  if (!checked.ok) return invalid(scope, `The arguments do not fit ${tool.name}:\n${checked.problem}`);
  const { json: input, value, transformed } = checked;
  // Arguments are stored and shown whole, so there is no redacting them.
  if (holdsSecret([input, transformed], scope.secrets.redact))
    return invalid(scope, `The arguments of ${tool.name} hold a secret. A tool gets one from call.secret().`);

  const judged = { call, tool, input, value, transformed, context: context.value };
  const paths = tool.artifacts?.(value, callInfo(scope, judged, AbortSignal.abort())).map(cleanPath);
  const missing = paths?.find((path) => !state.files.has(path));
  if (missing) return invalid(scope, `There is no file ${missing}.`);
  const files =
    paths &&
    Object.fromEntries(
      [...state.files].flatMap(([path, ref]) => (paths.includes(path) ? [[path, infoOf(path, ref)]] : [])),
    );
  return { ...judged, files };
}

/** Only `true` allows, so that a rule that forgets to return fails closed. */
export async function checkAllowed(scope: Scope, judged: Judged): Promise<Judged | Barred> {
  const { allow, name, effect } = judged.tool;
  let answer = allow ? await callHook(scope, judged, allow) : true;
  for (const capability of scope.agent.use) {
    if (answer !== true || !capability.beforeTool) continue;
    answer = await callHook(
      scope,
      judged,
      (input, call) => capability.beforeTool?.(call, { tool: name, effect, input }) ?? false,
    );
  }
  if (answer === true) return judged;
  return { outcome: "refused", text: `This call to ${name} is not allowed.${reasonIn(scope, answer)}` };
}

export const reasonIn = (scope: Scope, answer: unknown): string =>
  typeof answer === "string" && answer
    ? ` ${shorten(scope.secrets.redact(answer), 2000, asKept(scope))}`
    : "";

/** Null if the call needs no approval. */
export async function ruleFor(scope: Scope, judged: Judged): Promise<Terms | null> {
  return termsOf(scope, await ruleOf(scope, judged));
}
