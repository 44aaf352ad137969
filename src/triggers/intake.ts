import { z } from "zod";
import { type Accepted, acceptOccurrence } from "../run/create.ts";
import type { Runtime } from "../runtime.ts";
import { bodyJson, bodyText } from "../util/body.ts";
import { Refusal } from "../util/refusal.ts";
import type { RawDelivery } from "./sender.ts";

export type Intake = Pick<Accepted, "outcome" | "id"> | { outcome: "filtered" };

/** Verifies a delivery and starts its run, once. The run is stored by the time this resolves. */
export async function receiveWebhook(rt: Runtime, name: string, request: RawDelivery): Promise<Intake> {
  const target = rt.hooks.get(name);
  if (!target) throw new Refusal("not_found", "There is no webhook at this address.");
  const { agent, hook } = target;
  const { fingerprint, ping, ...delivery } = await hook.sender.verify(request, hook.secret, rt.now());

  const body = bodyText(request.body);
  const json = hook.sender.unwrap?.(body, request.headers) ?? body;
  const sent = bodyJson(json);
  if (ping) return { outcome: "filtered" };
  const payload = hook.payload ? await checkPayload(hook.payload, sent) : sent;
  if (hook.when && !(await hook.when(payload, delivery))) return { outcome: "filtered" };

  const { id, outcome } = await acceptOccurrence(rt, agent, {
    trigger: { kind: "webhook", name, ...delivery },
    // The text as sent: parsing and printing it again would round large ids.
    input: hook.input ? { value: await hook.input(payload, delivery) } : { json },
    context: (await hook.context?.(payload, delivery)) ?? {},
    once: [["hook", name, "id", delivery.id], ...(fingerprint ? [["hook", name, "body", fingerprint]] : [])],
  });
  return { outcome, id };
}

async function checkPayload(schema: z.ZodType, sent: unknown): Promise<unknown> {
  const result = await schema.safeParseAsync(sent);
  if (result.success) return result.data;
  throw new Refusal(
    "invalid_input",
    `The payload does not fit this webhook:\n${z.prettifyError(result.error)}`,
  );
}
