import { z } from "zod";
import { options } from "../definitions/check.ts";

/** Whoever holds the API token. It stands wherever a person's name can. */
export const OPERATOR = "operator";

const addresses = {
  email: z.email().optional(),
  slack: z
    .string()
    .regex(/^[UW][A-Z0-9]+$/, "give a Slack member id, such as U024BE7LH.")
    .optional(),
  github: z.string().min(1).max(100).optional(),
};
const KINDS = ["email", "slack", "github"] as const;

export const person = options(addresses);

/** How someone is reached, and known again. `slack` is a member id, and `github` a login. */
export type Person = z.infer<typeof person>;

/** A person, with their name in the app's `people` if they are one of them. */
export const identity = z.object({ name: z.string().optional(), ...addresses });
export type Identity = z.infer<typeof identity>;

type People = Readonly<Record<string, Person>>;

const sameAddress = (a?: string, b?: string): boolean => !!a && a.toLowerCase() === b?.toLowerCase();

export function samePerson(a: Identity, b: Identity): boolean {
  return (a.name !== undefined && a.name === b.name) || KINDS.some((kind) => sameAddress(a[kind], b[kind]));
}

/** Stricter than "not the same": an email address alone can't be told from a Slack id alone. */
export function surelyDifferent(a: Identity, b: Identity): boolean {
  const comparable = (a.name && b.name) || KINDS.some((kind) => a[kind] && b[kind]);
  return Boolean(comparable) && !samePerson(a, b);
}

/** Finds someone among the app's people, so that one person has one name whatever the channel. */
export function identify(people: People, who: Identity): Identity {
  const [name, known] =
    Object.entries(people).find(([name, each]) => samePerson({ name, ...each }, who)) ?? [];
  return name === undefined ? who : { ...who, ...known, name };
}

/** The name under which someone votes. People's names hold no @ or colon, so these can't clash with them. */
export function nameOf({ name, email, slack }: Identity): string | undefined {
  return name ?? email?.toLowerCase() ?? (slack && `slack:${slack}`);
}
