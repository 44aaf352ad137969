import type { App } from "../../src/definitions/app.ts";
import { utf8 } from "../../src/util/text.ts";

export interface Delivery {
  /** A new one by default. */
  id?: string;
  /** GitHub's event name. */
  topic?: string;
  now?: number;
}

/** The request that a webhook's sender would make. A string or bytes are sent as they are; the rest as JSON. */
export async function signWebhook(
  app: App,
  name: string,
  payload: unknown,
  delivery: Delivery = {},
): Promise<RequestInit> {
  const hook = app.agents.flatMap((agent) => agent.on).find((each) => each.name === name);
  if (!hook) throw new Error(`The app has no webhook named "${name}".`);
  const { id = crypto.randomUUID(), topic, now = Date.now() } = delivery;
  const body =
    payload instanceof Uint8Array
      ? new Uint8Array(payload)
      : utf8(typeof payload === "string" ? payload : JSON.stringify(payload));
  const headers = await hook.sender.sign(body, hook.secret, { id, topic }, now);
  return { method: "POST", headers: { "content-type": "application/json", ...headers }, body };
}
