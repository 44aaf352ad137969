import type { Outcome } from "../run/entries.ts";

/** A step that did not happen. Code can catch it and go on. */
export class StepError extends Error {
  override readonly name = "StepError";
  readonly step: string;
  /** "failed", "invalid", "refused", "no_approver", "denied", "expired" or "skipped". */
  readonly outcome: Outcome;

  constructor(step: string, outcome: Outcome, text: string) {
    super(`${step}: ${text.replace(/^Error: /, "")}`);
    this.step = step;
    this.outcome = outcome;
  }
}
