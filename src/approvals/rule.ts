import { z } from "zod";
import type { App } from "../definitions/app.ts";
import { listProblems, name, options } from "../definitions/check.ts";
import { SetupError } from "../definitions/setup-error.ts";
import {
  type Identity,
  identify,
  nameOf,
  OPERATOR,
  type Person,
  person,
  samePerson,
  surelyDifferent,
} from "../people/identity.ts";
import { DAY, type Duration, duration } from "../util/duration.ts";
import { operatorContact } from "./approvers.ts";

/** A name from the app's `people`, "operator", or someone who is worked out at run time. */
export type Approver = string | Person;

export type ApprovalRule =
  | boolean
  | {
      /** Without them, the operator decides. */
      approvers?: readonly Approver[];
      /** How many of them must approve. One by default. */
      quorum?: number;
      /** Leaves out whoever asked for the run. */
      notRequester?: boolean;
      /** Three days by default. An expiry is a denial. */
      expiresIn?: Duration;
      /** A time, with its zone. Given both, the earlier counts. */
      expiresAt?: Date | string;
      /** Asks again those who have not decided by then. */
      remindAfter?: Duration;
      /** From then on, these people can decide too. */
      escalate?: { after: Duration; to: readonly Approver[] };
      /** The Slack channel for the card. */
      channel?: string;
    };

/** A rule with its people and times worked out. */
export const terms = z.object({
  approvers: z.array(z.string()),
  quorum: z.number(),
  notRequester: z.boolean().optional(),
  expiresAt: z.number(),
  remindAt: z.number().optional(),
  escalation: z.object({ at: z.number(), approvers: z.array(z.string()) }).optional(),
  channel: z.string().optional(),
  /** How to reach the approvers who are not among the app's people. */
  contacts: z.record(z.string(), person).optional(),
});
export type Terms = z.infer<typeof terms>;

const DEFAULT_EXPIRY_MS = 3 * DAY;
const MAX_APPROVERS = 50;

const approvers = z
  .array(z.union([name, person], "give a person's name, or { email } or { slack } with a valid address."))
  .min(1, "name someone, or leave it out to let the operator decide.")
  .max(MAX_APPROVERS);

const ruleOptions = options({
  approvers: approvers.default([OPERATOR]),
  quorum: z.int().min(1).default(1),
  notRequester: z.boolean().default(false),
  expiresIn: duration.optional(),
  expiresAt: z
    .union(
      [z.date(), z.iso.datetime({ offset: true })],
      'give a Date, or a time with its zone, such as "2027-03-01T17:00:00Z".',
    )
    .optional(),
  remindAfter: duration.optional(),
  escalate: options({ after: duration, to: approvers }).optional(),
  channel: z.string().min(1).optional(),
});

export interface Circumstances {
  app: Pick<App, "people" | "alerts">;
  now: number;
  /** Whoever asked for the run, and whoever has changed the request since. */
  requesters?: readonly Identity[];
}

/** Null means that no approval is needed. Only `false` says so: a rule that forgets to return is an error. */
export function readRule(given: unknown, { app, now, requesters = [] }: Circumstances): Terms | null {
  if (given === false) return null;
  if (given !== true && (typeof given !== "object" || given === null)) {
    throw new SetupError(
      `approval must be true, false or { approvers, quorum, expiresIn }, not ${String(given)}.`,
    );
  }
  const parsed = ruleOptions.safeParse(given === true ? {} : given);
  if (!parsed.success) throw new SetupError(`approval: ${listProblems(parsed.error)}`);
  const rule = parsed.data;

  const lasts = rule.expiresIn ?? (rule.expiresAt === undefined ? DEFAULT_EXPIRY_MS : 365 * DAY);
  if (Math.max(rule.remindAfter ?? 0, rule.escalate?.after ?? 0) >= lasts) {
    throw new SetupError("it would expire before its reminder or escalation. Give it a longer expiresIn.");
  }
  const [first, later] = whoDecides(app, rule, requesters);

  const strangers = [...first, ...later].filter((who) => !who.name);
  const latest = rule.expiresAt === undefined ? Number.POSITIVE_INFINITY : new Date(rule.expiresAt).getTime();
  return {
    approvers: first.map(votingName),
    quorum: rule.quorum,
    notRequester: rule.notRequester || undefined,
    expiresAt: Math.min(latest, now + lasts),
    remindAt: rule.remindAfter && now + rule.remindAfter,
    escalation:
      rule.escalate && later.length > 0
        ? { at: now + rule.escalate.after, approvers: later.map(votingName) }
        : undefined,
    channel: rule.channel,
    contacts:
      strangers.length > 0 ? Object.fromEntries(strangers.map((who) => [votingName(who), who])) : undefined,
  };
}

/** Those who are asked at once, and those whom an escalation adds. */
function whoDecides(
  app: Circumstances["app"],
  rule: z.infer<typeof ruleOptions>,
  requesters: readonly Identity[],
): [Identity[], Identity[]] {
  // The operator's links go to the alert address, which may be someone's own.
  const human = (who: Identity): Identity =>
    who.name === OPERATOR ? { ...who, ...identify(app.people, operatorContact(app.alerts)) } : who;
  const named = distinct(app.people, rule.approvers);
  const added = distinct(app.people, rule.escalate?.to).filter(
    (who) => !named.some((each) => samePerson(each, who)),
  );
  const isDouble = (who: Identity): boolean =>
    rule.quorum > 1 &&
    who.name === OPERATOR &&
    [...named, ...added].some((each) => each !== who && samePerson(each, human(who)));
  const voters = named.filter((who) => !isDouble(who));
  if (rule.quorum > voters.length) {
    throw new SetupError(
      `a quorum of ${rule.quorum} can never be met by ${voters.length}. Name more approvers.`,
    );
  }

  const eligible = (who: Identity): boolean =>
    !isDouble(who) &&
    (!rule.notRequester || requesters.every((requester) => surelyDifferent(human(who), human(requester))));
  const [first, later] = [named.filter(eligible), added.filter(eligible)];
  if (first.length >= rule.quorum) return [first, later];
  if (first.length + later.length >= rule.quorum) return [[...first, ...later], []];
  throw new SetupError(
    "too few approvers are known not to be the requester. Name another, or give them the kind of address that the requester is known by.",
  );
}

/** Each person once, however they are written. */
function distinct(people: App["people"], given: Approver[] = []): Identity[] {
  let found: Identity[] = [];
  for (const approver of given) {
    if (typeof approver === "string" && approver !== OPERATOR && !Object.hasOwn(people, approver)) {
      throw new SetupError(
        `the approver "${approver}" is unknown. Add them: defineApp({ people: { ${approver}: { email } } }).`,
      );
    }
    const who = identify(people, typeof approver === "string" ? { name: approver } : approver);
    // One mention with two addresses shows that two earlier ones are the same person.
    const same = found.filter((each) => samePerson(each, who));
    found = [...found.filter((each) => !same.includes(each)), Object.assign({}, who, ...same)];
  }
  return found;
}

function votingName(who: Identity): string {
  const known = nameOf(who);
  if (!known)
    throw new SetupError("an approver has neither an email address nor a Slack id, and so can't be asked.");
  return known;
}

export function isSatisfied(rule: Pick<Terms, "approvers" | "quorum">, votes: readonly string[]): boolean {
  return rule.approvers.filter((each) => votes.includes(each)).length >= rule.quorum;
}
