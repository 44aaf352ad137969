import { z } from "zod";
import { askPerson } from "../approvals/ask-person.ts";
import { checkOptions, fn, options } from "../definitions/check.ts";
import { tool } from "../definitions/tool.ts";
import type { RunState } from "../run/state.ts";
import type { ReadyAgent } from "../runtime.ts";
import { DAY, duration } from "../util/duration.ts";
import { shortDigest } from "../util/hash.ts";
import { byteLength, KB } from "../util/text.ts";
import { askForOutput } from "./ask-model.ts";
import { eachStep } from "./each.ts";
import { mailboxOf } from "./mailbox.ts";
import type { Request, Strand } from "./strand.ts";
import type { Awaitables, Steps } from "./types.ts";
import { fromJsonText, toJsonText } from "./values.ts";

/** What a run's code knows. Unlike a turn, it can outlast a step. */
export interface Setting {
  agent: ReadyAgent;
  context: unknown;
  created: RunState["created"];
}

type AnySteps = Steps<unknown, Awaitables>;
type Verb = "run" | "tool" | "model" | "agent" | "each" | "ask" | "sleep" | "waitFor";

/** Asks for a step. `identity` is what, beside its kind and name, must stay the same for it to be the same step. */
export type Take = (request: Omit<Request, "digest">, identity?: unknown) => Promise<unknown>;

const MAX_ARGUMENT_BYTES = 256 * KB;
const stepName = z.string("give it a name first.").min(1).max(200);
const FUNCTION = tool<object, unknown>({
  name: "run",
  description: "A step.",
  effect: "local",
  input: z.object({}),
  run() {},
});
const QUESTION = askPerson<unknown>();

const runOptions = options({
  work: fn<(run: unknown) => unknown>(),
  timeout: duration.optional(),
  untrusted: z.boolean().optional(),
  private: z.boolean().default(true),
});
const waitOptions = options({
  thread: z.union([z.string().min(1), z.number()]).optional(),
  timeout: duration.default(30 * DAY),
});

/** The `step` that a strand's code is given. */
export function stepsFor(setting: Setting, strand: Strand): AnySteps {
  const { agent, context, created } = setting;
  const take: Take = (request, identity) => {
    const { kind, name } = request;
    checkOptions(`step.${kind}`, stepName, name);
    if (byteLength(request.arguments ?? "") > MAX_ARGUMENT_BYTES)
      throw new Error(
        `${name}: the arguments are over ${MAX_ARGUMENT_BYTES / KB} KB. Put the bulk in a file.`,
      );
    return strand.ask({ ...request, digest: shortDigest([kind, name, identity]) });
  };
  const call = (
    kind: "tool" | "ask",
    name: string,
    input: unknown,
    as?: Request["tool"],
  ): Promise<unknown> => {
    const json = toJsonText(input ?? {});
    return take({ kind, name, arguments: json, tool: as }, fromJsonText(json));
  };

  const verbs: { [Key in Verb]: (...given: Parameters<AnySteps[Key]>) => Promise<unknown> } = {
    async run(name, work, given) {
      const {
        timeout,
        work: _work,
        ...marks
      } = checkOptions(`step.run "${name}"`, runOptions, { ...given, work });
      // It has no arguments to tell it by, so only its name keeps it from getting another's result.
      if (strand.names.has(name))
        throw new Error(`The step name "${name}" is used twice. In a loop, put the round or the id in it.`);
      strand.names.add(name);
      return take({
        kind: "run",
        name,
        tool: { ...FUNCTION, name, timeout, marks, run: (_, run) => work(run) },
      });
    },
    async tool({ name }, input) {
      if (!agent.kit.tools.has(name)) throw new Error(`Add the tool "${name}" to the workflow's tools.`);
      return call("tool", name, input);
    },
    async model(name, prompt) {
      if (!agent.model) throw new Error(`The step "${name}" needs a model. Give the workflow one.`);
      return askForOutput(take, name, prompt, created.context);
    },
    async agent(name, child, input, given) {
      const task = { agent: child.name, json: toJsonText(input), context: given?.context ?? created.context };
      return take({ kind: "agent", name, task }, { ...task, json: fromJsonText(task.json) });
    },
    each: async (name, items, given, body) =>
      eachStep(take, name, items, given, (item, own) => body(item, stepsFor(setting, own))),
    async ask(name, { who, ...question }) {
      const said = (await call("ask", name, question, { ...QUESTION, name, approval: who ?? true })) as {
        answer: string;
      };
      // The page sends a choice, and below it whatever was typed.
      const choice = question.choices?.find((each) => `${said.answer}\n\n`.startsWith(`${each}\n\n`));
      return { ...said, choice };
    },
    async sleep(name, given) {
      const isDate = given instanceof Date;
      const time = isDate
        ? checkOptions(name, z.date(), given).getTime()
        : checkOptions(name, duration, given);
      return take({ kind: "sleep", name, until: (now) => (isDate ? time : now + time) });
    },
    async waitFor(name, given = {}) {
      const { thread, timeout } = checkOptions(`step.waitFor "${name}"`, waitOptions, given);
      const trigger = agent.on.find((each) => each.kind !== "cron" && each.awaitedAs === name);
      if (!trigger || trigger.kind === "cron") throw new Error(`Add "${name}" to the workflow's waitsFor.`);
      if ((thread === undefined) === Boolean(trigger.thread))
        throw new Error(`Give both the trigger "${name}" and the wait for it a thread, or neither.`);
      const mailbox = mailboxOf(agent.name, name, thread?.toString());
      const payload = await take({ kind: "wait", name, mailbox, until: (now) => now + timeout }, mailbox);
      return payload === undefined || !trigger.payload ? payload : trigger.payload.parseAsync(payload);
    },
  };
  const watched =
    (ask: (...given: never) => Promise<unknown>) =>
    (...given: never): Promise<unknown> =>
      strand.watch(ask(...given));
  return {
    runId: created.runId,
    context,
    trigger: created.trigger,
    startedAt: new Date(created.at),
    ...(Object.fromEntries(Object.entries(verbs).map(([verb, ask]) => [verb, watched(ask)])) as Pick<
      AnySteps,
      Verb
    >),
  };
}
