import { z } from "zod";
import type { ApprovalRule } from "../approvals/rule.ts";
import { fn, options } from "../definitions/check.ts";
import { type Duration, duration, MINUTE } from "../util/duration.ts";

export interface BudgetOptions<Context> {
  /** For one run. $1 by default. */
  usd?: number;
  /** Model calls in one run. 30 by default. */
  turns?: number;
  /** 100 by default. */
  toolCalls?: number;
  /** Time spent in model and tool calls; waiting is free. 15 minutes by default. */
  time?: Duration;
  /** `usd` and `outputTokens` bound one model call; `time` bounds one model call or tool call. */
  perStep?: { usd?: number; outputTokens?: number; time?: Duration };
  /** At `usd`, `turns`, `toolCalls` or `time`, asks these people for as much again, and stops only if they deny it. */
  ask?: ApprovalRule;
  /** For all of the agent's runs in a UTC day, or for those with the same `key`. */
  perDay?: { usd: number; key?: (context: Context) => string };
}

const DEFAULT_USD = 1;
const usd = z.number("give a number of US dollars.").positive().max(1_000_000);

export const budget = options({
  usd: usd.optional(),
  turns: z.int().min(1).default(30),
  toolCalls: z.int().min(0).default(100),
  time: duration.default(15 * MINUTE),
  perStep: options({
    usd: usd.optional(),
    outputTokens: z.int().min(16).default(8192),
    time: duration.optional(),
  }).prefault({}),
  // Checked by `defineApp`, which knows the people.
  ask: z.custom<ApprovalRule>().default(false),
  perDay: options({ usd, key: fn<(context: unknown) => string>().optional() }).optional(),
})
  .transform((given) => ({
    ...given,
    usd: given.usd ?? DEFAULT_USD,
    /** Whether the user asked for a limit in money, which only a model with a known price can keep. */
    needsPrice: [given.usd, given.perStep.usd, given.perDay].some((limit) => limit !== undefined),
  }))
  .prefault({});

export type Budget = z.infer<typeof budget>;
