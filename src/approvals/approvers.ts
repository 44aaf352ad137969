import type { App } from "../definitions/app.ts";
import { type Identity, identify, OPERATOR, type Person, samePerson } from "../people/identity.ts";
import type { Terms } from "./rule.ts";

type Asked = Pick<Terms, "approvers" | "contacts">;

/** How an approver is reached. Nothing, if a deploy has removed them from the app's people. */
export function contactOf(
  { people, alerts }: App,
  { contacts = {} }: Asked,
  name: string,
): Person | undefined {
  if (name === OPERATOR) return operatorContact(alerts);
  if (Object.hasOwn(people, name)) return people[name];
  return Object.hasOwn(contacts, name) ? contacts[name] : undefined;
}

/** A channel is no one person's. */
export function operatorContact({ email, slack }: App["alerts"]): Person {
  return { email, slack: /^[UW][A-Z0-9]+$/.test(slack ?? "") ? slack : undefined };
}

export function mayDecide(app: App, asked: Asked, name: string): boolean {
  return asked.approvers.includes(name) && contactOf(app, asked, name) !== undefined;
}

/** The name under which someone, such as whoever clicked in Slack, is an approver. Nothing if they are not. */
export function approverName(app: App, asked: Asked, who: Identity): string | undefined {
  const known = identify(app.people, who);
  // The operator last, so that someone who is both votes under their own name.
  const names = asked.approvers.toSorted((a, b) => Number(a === OPERATOR) - Number(b === OPERATOR));
  return names.find((name) => {
    const contact = contactOf(app, asked, name);
    return contact && samePerson({ name, ...contact }, known);
  });
}
