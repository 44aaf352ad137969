import { z } from "zod";
import { checkOptions, name, options } from "../../definitions/check.ts";
import { SetupError } from "../../definitions/setup-error.ts";
import type { MaybePromise } from "../../definitions/tool.ts";
import { describeError } from "../../util/text.ts";
import { type Slots, slotsOf } from "./slots.ts";

export interface SlotInfo {
  /** When the run was due, which is not always when it starts. */
  slot: Date;
}

type OfSlot<Result> = (info: SlotInfo) => MaybePromise<Result>;

export interface CronOptions<Context> {
  /** Its name among the deliveries. The agent's by default. */
  name?: string;
  /** Such as "America/New_York". UTC by default. */
  timezone?: string;
  /** What the model is told, after its slot. */
  input?: string | Record<string, unknown> | OfSlot<unknown>;
  context?: Context | OfSlot<Context>;
  /** By default a slot is skipped while the run of an earlier one is open. */
  overlap?: "skip" | "allow";
}

export interface Cron<Context> {
  kind: "cron";
  name?: string;
  expression: string;
  timezone: string;
  slots: Slots;
  input?: OfSlot<unknown>;
  context?: OfSlot<Context>;
  overlap: "skip" | "allow";
}

function isTimezone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone }));
  } catch {
    return false;
  }
}

const ofSlot = z
  .unknown()
  .transform((given) => (typeof given === "function" ? given : () => given) as OfSlot<never>)
  .optional();

const cronOptions = options({
  name: name.optional(),
  timezone: z.string().refine(isTimezone, 'give an IANA zone, such as "America/New_York".').default("UTC"),
  input: ofSlot,
  context: ofSlot,
  overlap: z.enum(["skip", "allow"]).default("skip"),
});

/** A trigger: one run for each slot of a cron expression. */
export function cron<Context = never>(expression: string, given: CronOptions<Context> = {}): Cron<Context> {
  const checked = checkOptions(`cron(${JSON.stringify(expression)})`, cronOptions, given);
  try {
    const tidy = z.string().parse(expression).trim().replace(/\s+/g, " ");
    const slots = slotsOf(tidy, checked.timezone);
    if (slots.after(Date.now()) === undefined) throw new Error("there is no such day.");
    return { ...checked, kind: "cron", expression: tidy, slots };
  } catch (error) {
    throw new SetupError(
      `cron(${JSON.stringify(expression)}): ${describeError(error).replace(/^CronPattern: /, "")}\n  ` +
        'Give a minute, an hour, a day, a month and a weekday, such as "30 9 * * MON-FRI".',
    );
  }
}
