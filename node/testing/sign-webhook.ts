import type { App } from "../../src/definitions/app.ts";
import { SetupError } from "../../src/definitions/setup-error.ts";
import { triggersOf } from "../../src/triggers/listeners.ts";
import type { Webhook } from "../../src/triggers/webhook.ts";
import { utf8 } from "../../src/util/text.ts";

export interface Delivery {
  /** A new one by default. */
  id?: string;
  /** The kind of event, such as GitHub's "issues". */
  topic?: string;
  now?: number;
}

export function findWebhook(app: App, name: string): Webhook<unknown> {
  const hooks = app.agents.flatMap((agent) => triggersOf("webhook", agent));
  const hook = hooks.find((each) => each.name === name);
  if (hook) return hook;
  const names = [...new Set(hooks.map((each) => each.name))].join(", ") || "none";
  throw new SetupError(`The app has no webhook named "${name}". Its webhooks are: ${names}.`);
}

/**
 * The request that a webhook's sender would make. A string or bytes are sent as they are. An object is
 * given what its sender puts in a body, such as Stripe's id or Linear's time.
 */
export async function signWebhook(
  app: App,
  name: string,
  payload: unknown,
  { now = Date.now(), ...delivery }: Delivery = {},
): Promise<RequestInit> {
  const { sender, secrets } = findWebhook(app, name);
  if (!sender.sign) throw new SetupError(`The sender of "${name}" has no sign function. Give it one.`);
  const isObject = typeof payload === "object" && payload !== null && !Array.isArray(payload);
  const text = (): string =>
    typeof payload === "string"
      ? payload
      : (isObject && sender.compose?.({ ...payload }, delivery, now)) || JSON.stringify(payload);
  const body = payload instanceof Uint8Array ? new Uint8Array(payload) : utf8(text());
  const isForm = /^\w+=/.test(new TextDecoder().decode(body.subarray(0, 64)));
  const headers = {
    "content-type": isForm ? "application/x-www-form-urlencoded" : "application/json",
    ...(await sender.sign(body, secrets[0], { ...delivery, id: delivery.id ?? crypto.randomUUID() }, now)),
  };
  return { method: "POST", headers, body };
}
