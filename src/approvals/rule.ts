import { z } from "zod";
import { listProblems, name, options } from "../definitions/check.ts";
import { SetupError } from "../definitions/setup-error.ts";
import { DAY, type Duration, duration } from "../util/duration.ts";

/** Whoever holds the API token. It stands wherever a person's name can. */
export const OPERATOR = "operator";

export type ApprovalRule =
  | boolean
  | {
      /** Names from the app's `people`. Without them, the operator decides. */
      approvers?: readonly string[];
      /** How many of them must approve. One by default. */
      quorum?: number;
      /** Three days by default. An expiry is a denial. */
      expiresIn?: Duration;
    };

export interface Rule {
  approvers: string[];
  quorum: number;
  expiresInMs: number;
}

const ruleOptions = options({
  approvers: z.array(name).min(1, "name someone, or leave it out to let the operator decide.").optional(),
  quorum: z.int().min(1).default(1),
  expiresIn: duration.optional(),
});

/** Null means that no approval is needed. Only `false` says so: a rule that forgets to return is an error. */
export function readRule(given: unknown, people: readonly string[]): Rule | null {
  if (given === false) return null;
  if (given !== true && (typeof given !== "object" || given === null)) {
    throw new SetupError(
      `approval must be true, false or { approvers, quorum, expiresIn }, not ${String(given)}.`,
    );
  }
  const parsed = ruleOptions.safeParse(given === true ? {} : given);
  if (!parsed.success) throw new SetupError(`approval: ${listProblems(parsed.error)}`);
  const { quorum, expiresIn = 3 * DAY } = parsed.data;
  const approvers = [...new Set(parsed.data.approvers ?? [OPERATOR])];
  const stranger = approvers.find((person) => person !== OPERATOR && !people.includes(person));
  if (stranger) {
    throw new SetupError(
      `the approver "${stranger}" is unknown. Add them: defineApp({ people: { ${stranger}: {} } }).`,
    );
  }
  if (quorum > approvers.length) {
    throw new SetupError(
      `a quorum of ${quorum} can never be met by ${approvers.length}. Name more approvers.`,
    );
  }
  return { approvers, quorum, expiresInMs: expiresIn };
}

export function isSatisfied(rule: Pick<Rule, "approvers" | "quorum">, votes: readonly string[]): boolean {
  return rule.approvers.filter((person) => votes.includes(person)).length >= rule.quorum;
}
