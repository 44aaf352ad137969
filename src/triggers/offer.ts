import { z } from "zod";
import { type Person, person } from "../people/identity.ts";
import { addMarks } from "../run/changes.ts";
import { acceptOccurrence, cancelThread } from "../run/create.ts";
import type { Occurrence } from "../run/occurrence.ts";
import type { ReadyAgent, Runtime } from "../runtime.ts";
import { validate } from "../util/json.ts";
import { Refusal } from "../util/refusal.ts";
import { mailboxOf, post } from "../workflows/mailbox.ts";
import { toJsonText } from "../workflows/values.ts";
import { filtered, type Outcome } from "./outcome.ts";
import type { Awaitable, Rules } from "./rules.ts";

/** A delivery or an event, with what its occurrence would be if no rule said otherwise. */
export interface Offer<Info> extends Omit<Occurrence, "context"> {
  payload: unknown;
  info: Info;
  /** Set if it may cancel a run, but not start or join one. */
  barred?: Outcome;
}

/** Applies a trigger's rules to a payload, and starts, joins or cancels a run as they say. */
export async function offer<Info>(
  rt: Runtime,
  agent: ReadyAgent,
  rules: Rules<unknown, Info, unknown> & Awaitable<unknown>,
  { payload: sent, info, barred, ...defaults }: Offer<Info>,
): Promise<Outcome> {
  const { data: payload, error } = rules.payload
    ? await rules.payload.safeParseAsync(sent)
    : { data: sent, error: undefined };
  if (error) {
    if (barred) return barred;
    throw misfit(`The payload does not fit this ${defaults.trigger.kind}`, error);
  }
  const threadKey = async (): Promise<string | undefined> =>
    rules.thread ? checkThread(await rules.thread(payload, info)) : defaults.thread;

  if (await rules.cancelWhen?.(payload, info)) {
    const thread = await threadKey();
    const accepted =
      thread && (await cancelThread(rt, agent, { once: defaults.once, trigger: defaults.trigger, thread }));
    if (accepted) return { outcome: accepted.outcome, id: accepted.id };
    return { outcome: "skipped", reason: "There is no open run to cancel." };
  }
  if (barred) return barred;
  if (rules.when && !(await rules.when(payload, info))) return filtered("when", "`when` said no.");

  const marks = addMarks(defaults.marks, { untrusted: rules.untrusted ?? true, private: rules.private });
  if (rules.awaitedAs) {
    const kept = await validate(rules.payload ?? z.unknown(), sent);
    const { outcome, id } = await post(
      rt,
      agent.name,
      mailboxOf(agent.name, rules.awaitedAs, await threadKey()),
      {
        once: defaults.once.map((name) => [...name, rules.awaitedAs ?? ""]),
        json: rt.redact(toJsonText(kept.ok ? kept.json : sent)),
        marks,
      },
    );
    return { outcome, id: id || undefined };
  }

  const { outcome, id } = await acceptOccurrence(rt, agent, {
    ...defaults,
    input: rules.input
      ? { value: await rules.input(payload, info) }
      : agent.input
        ? { value: sent }
        : defaults.input,
    context: (await rules.context?.(payload, info)) ?? {},
    files: await rules.files?.(payload, info),
    marks,
    thread: await threadKey(),
    // Someone is behind it even if we can't tell who, and `notRequester` must then fail closed.
    from: (rules.requester ? checkRequester(await rules.requester(payload, info)) : defaults.from) ?? {},
  });
  return { outcome, id: id || undefined };
}

const misfit = (what: string, error: z.ZodError): Refusal =>
  new Refusal("invalid_input", `${what}:\n${z.prettifyError(error)}`);

function checkThread(key: unknown): string | undefined {
  if (key === undefined || key === null || key === "") return undefined;
  if (typeof key === "string" || Number.isFinite(key)) return String(key);
  // As text, every object is the same key, and would put strangers in one thread.
  throw new TypeError("`thread` must return text, a number or undefined.");
}

function checkRequester(given: unknown): Person | undefined {
  const { data, error } = person.nullish().safeParse(given);
  if (error) throw misfit("The requester is not a person's addresses", error);
  return data ?? undefined;
}
