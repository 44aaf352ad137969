import { z } from "zod";

const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 } as const;
export const { s: SECOND, m: MINUTE, h: HOUR, d: DAY } = UNIT_MS;

/** Such as "500ms", "90s", "15m", "2h" or "3d". A bare number is refused: its unit would be a guess. */
export type Duration = `${number}${keyof typeof UNIT_MS}`;

const MAX_MS = 365 * DAY;
const PATTERN = /^(\d+(?:\.\d+)?)(ms|s|m|h|d)$/;

const notADuration = (value: unknown): string =>
  `${JSON.stringify(value)} is not a duration between 1ms and 365d. Write a number and a unit, such as "500ms", "90s", "15m", "2h" or "3d".`;

/** Parses a `Duration` to milliseconds. */
export const duration = z
  .string({ error: ({ input }) => notADuration(input) })
  .regex(PATTERN, { error: ({ input }) => notADuration(input) })
  .transform((text, issues) => {
    const [, amount, unit] = PATTERN.exec(text) ?? [];
    const ms = Math.ceil(Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS]);
    if (ms > 0 && ms <= MAX_MS) return ms;
    issues.addIssue(notADuration(text));
    return z.NEVER;
  });
