import { type Context, Hono } from "hono";
import { EVENT_LIMIT_MB, limitBody } from "../http/body.ts";
import type { Runtime } from "../runtime.ts";
import { recordOutcomes } from "./deliveries.ts";
import { listenersOf, offerDelivery, readDelivery, verifyDelivery } from "./intake.ts";
import { type Outcome, outcomeOfError, throwProblem } from "./outcome.ts";
import type { RawDelivery } from "./sender.ts";

/** Says what became of a verified delivery, whatever body its sender needs. */
export const OUTCOMES_HEADER = "belay-outcomes";

/** `POST /:name`: a webhook. */
export function hookRoutes(rt: Runtime): Hono {
  return new Hono().post("/:name", async (c) => {
    const name = c.req.param("name");
    const [{ trigger: hook }] = listenersOf(rt, name);
    const source = { kind: "webhook", name } as const;
    const recordRefusal = (shelf: "verified" | "unverified") => async (error: unknown) => {
      await recordOutcomes(rt, source, [outcomeOfError(error)], shelf);
      throw error;
    };
    const request = await readRaw(c).catch(recordRefusal("unverified"));
    await verifyDelivery(hook, request, rt.now()).catch(recordRefusal("unverified"));
    const received = await readDelivery(hook, request).catch(recordRefusal("verified"));
    const outcomes = await offerDelivery(rt, name, received);
    await recordOutcomes(rt, { ...source, id: received.id, topic: received.topic }, outcomes);

    const told = outcomes.map(({ agent, outcome, id, by }) => ({ agent, outcome, id, by }));
    c.header(OUTCOMES_HEADER, JSON.stringify(told));
    const own = received.reply?.(outcomes);
    return own ? c.newResponse(own.body, own) : answer(c, outcomes, hook.sender.okStatus);
  });
}

async function readRaw(c: Context): Promise<RawDelivery> {
  await limitBody(EVENT_LIMIT_MB)(c, async () => {});
  return { headers: c.req.raw.headers, body: new Uint8Array(await c.req.arrayBuffer()) };
}

/** The reply to a delivery or an event. If one agent could not take it, the sender is told to try again. */
export function answer(c: Context, outcomes: Outcome[], okStatus?: 200): Response {
  throwProblem(outcomes);
  const agents = outcomes.map(({ agent, outcome, id }) => ({ agent, outcome, id }));
  const taken = agents.find(({ outcome }) => ["started", "joined", "kept", "cancelled"].includes(outcome));
  const { outcome, id } = taken ?? agents.find((each) => each.id) ?? agents[0] ?? {};
  return c.json({ outcome, id, ...(agents.length > 1 && { agents }) }, okStatus ?? (taken ? 202 : 200));
}
