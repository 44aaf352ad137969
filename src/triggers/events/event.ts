import { z } from "zod";
import { checkOptions, options } from "../../definitions/check.ts";
import { type Awaitable, CANCEL_NEEDS_THREAD, type Rules, ruleOptions } from "../rules.ts";
import type { RunFinished } from "./finished.ts";

export const RUN_FINISHED = "belay/run.finished";

export interface EventInfo {
  name: string;
  id: string;
}

export interface EventOptions<Payload, Context> extends Rules<Payload, EventInfo, Context> {
  /** For "belay/run.finished": how often the agent may run in one chain of runs. Once by default. */
  rounds?: number;
}

export interface EventTrigger<Context, Payload = unknown>
  extends Rules<unknown, EventInfo, Context>,
    Awaitable<Payload> {
  kind: "event";
  name: string;
  rounds: number;
}

const NAME_RULE = 'use 1 to 200 letters, digits or _ . / : -, such as "shop/order.paid".';
const MAX_ROUNDS = 100;

const eventOptions = options({
  name: z
    .string(NAME_RULE)
    .regex(/^[\w./:-]{1,200}$/, NAME_RULE)
    .refine(
      (name) => name === RUN_FINISHED || !name.startsWith("belay/"),
      `of Belay's own events, only "${RUN_FINISHED}" can be a trigger.`,
    ),
  rounds: z.int().min(1).max(MAX_ROUNDS).default(1),
  ...ruleOptions<EventInfo>(),
}).refine(({ cancelWhen, thread }) => !cancelWhen || thread, CANCEL_NEEDS_THREAD);

/** A trigger: each event with this name starts one run. Its `data` is the payload. */
export function event<Payload = RunFinished, Context = never>(
  name: typeof RUN_FINISHED,
  given?: EventOptions<Payload, Context>,
): EventTrigger<Context, NoInfer<Payload>>;
export function event<Payload = unknown, Context = never>(
  name: string,
  given?: EventOptions<Payload, Context>,
): EventTrigger<Context, Payload>;
export function event(name: string, given: object = {}): EventTrigger<never> {
  return { ...checkOptions("event", eventOptions, { ...given, name }), kind: "event" };
}
