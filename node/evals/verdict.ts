export interface Tally {
  passed: number;
  /** The tries that were scored. */
  of: number;
}

export type Verdict = "passed" | "improved" | "flaky" | "still failing" | "regressed" | "unscored";

/** With fewer tries than this, not even failing each time is more than chance. */
export const ENOUGH_TRIES = 3;
/** With nothing to compare it with, a case that passed when it was recorded is taken to pass this often. */
const ASSUMED_RATE = 0.8;
/** 3 of 3 against 0 of 3 is just 0.05, which rounding must not miss. */
const SIGNIFICANCE = 0.05 + 1e-9;

function logChoose(n: number, k: number): number {
  let sum = 0;
  for (let i = 1; i <= k; i++) sum += Math.log((n - k + i) / i);
  return sum;
}

function sumTo(last: number, term: (k: number) => number): number {
  return Array.from({ length: last + 1 }, (_, k) => term(k)).reduce((a, b) => a + b, 0);
}

/** The chance of so few passes if nothing had changed: Fisher's exact test, or a binomial one with no `before`. */
function chanceOf(now: Tally, before?: Tally): number {
  if (!before) {
    return sumTo(now.passed, (k) =>
      Math.exp(logChoose(now.of, k) + k * Math.log(ASSUMED_RATE) + (now.of - k) * Math.log(1 - ASSUMED_RATE)),
    );
  }
  const passes = now.passed + before.passed;
  return sumTo(now.passed, (k) =>
    passes - k > before.of
      ? 0
      : Math.exp(
          logChoose(now.of, k) + logChoose(before.of, passes - k) - logChoose(now.of + before.of, passes),
        ),
  );
}

export const isWorse = (now: Tally, before?: Tally): boolean => chanceOf(now, before) <= SIGNIFICANCE;

/** `before` is the other side's tally. Without one, the recorded run stands in for it. */
export function verdictOf(now: Tally, before: Tally | undefined, knownFailure: boolean): Verdict {
  if (now.of === 0) return "unscored";
  const always = ({ passed, of }: Tally): boolean => passed === of;
  if (always(now)) return (before ? isWorse(before, now) : knownFailure) ? "improved" : "passed";
  if (before ? before.passed === 0 : knownFailure) {
    if (before && isWorse(before, now)) return "improved";
    return now.passed === 0 ? "still failing" : "flaky";
  }
  // A baseline of one or two tries can show nothing by itself, but says as much as a recording does.
  const reference = before && before.of < ENOUGH_TRIES && always(before) ? undefined : before;
  if (isWorse(now, reference)) return "regressed";
  if (now.passed === 0 && now.of < ENOUGH_TRIES) return "unscored";
  return before && isWorse(before, now) ? "improved" : "flaky";
}
