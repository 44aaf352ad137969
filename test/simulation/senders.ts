import { appendArrival } from "../../src/run/arrivals.ts";
import { acceptOccurrence } from "../../src/run/create.ts";
import type { Runtime } from "../../src/runtime.ts";
import { listenersOf, offerDelivery, readDelivery, verifyDelivery } from "../../src/triggers/intake.ts";
import { throwProblem } from "../../src/triggers/outcome.ts";
import { standard } from "../../src/triggers/standard.ts";
import { SECOND } from "../../src/util/duration.ts";
import { Refusal } from "../../src/util/refusal.ts";
import { utf8 } from "../../src/util/text.ts";
import { mailboxOf, post } from "../../src/workflows/mailbox.ts";
import { AGENT, HOOK } from "./app.ts";
import { eventOf, type Stored } from "./books.ts";
import type { Engine } from "./engine.ts";
import type { EventPlan } from "./schedule.ts";
import type { World } from "./world.ts";

const RETRY_MS = 40 * SECOND;

/** Delivers an event until it is accepted, and then again as the plan says. */
export function sendEvent(world: World, engine: Engine, event: number, plan: EventPlan): void {
  const { receipts } = world.books;
  const thread = world.schedule.shape === "a thread" ? "ticket" : undefined;
  const deliver = (time: number): void =>
    engine.call(time, async (rt) => {
      const { id, created } = await (plan.via === "api" || thread
        ? callApi(rt, `event-${event}`, thread)
        : callWebhook(rt, `event-${event}`));
      if (id === undefined) return;
      receipts.set(event, (receipts.get(event) ?? new Set<string>()).add(id));
      if (!created) world.reach(`${plan.via}: a redelivery is recognised`);
    });
  const insist = (time: number): void => {
    deliver(time);
    world.at(time + RETRY_MS, () => receipts.has(event) || insist(world.now));
  };
  insist(world.now + plan.afterMs);
  for (const ms of plan.redeliveredAfterMs) deliver(world.now + plan.afterMs + ms);
}

/** Delivers each payload for the waits of an event's run until it is accepted. */
export function sendPayloads(world: World, engine: Engine, event: number, plan: EventPlan): void {
  const mailbox = mailboxOf(AGENT, "paid", `event-${event}`);
  for (const [number, afterMs] of plan.payloadsAfterMs.entries()) {
    let isAccepted = false;
    const insist = (time: number): void => {
      engine.call(time, async (rt) => {
        await post(rt, AGENT, mailbox, { once: [[mailbox, `${number}`]], json: `${number}`, marks: {} });
        isAccepted = true;
      });
      world.at(time + RETRY_MS, () => isAccepted || insist(world.now));
    };
    insist(world.now + afterMs);
  }
}

type Receipt = { id?: string; created?: boolean };

async function callApi(rt: Runtime, name: string, thread?: string): Promise<Receipt> {
  const agent = rt.agents.get(AGENT);
  if (!agent) throw new Error("The app lacks its agent.");
  const input = { value: name };
  const { id, outcome } = await acceptOccurrence(rt, agent, {
    trigger: { kind: "api", by: "operator" },
    input,
    context: {},
    thread,
    once: [["api", name]],
  });
  return { id, created: outcome !== "duplicate" };
}

async function callWebhook(rt: Runtime, name: string): Promise<Receipt> {
  const body = utf8(JSON.stringify({ name }));
  const headers = new Headers(await standard.sign(body, HOOK.secret, { id: name }, Date.now()));
  try {
    const [{ trigger: hook }] = listenersOf(rt, HOOK.name);
    await verifyDelivery(hook, { headers, body }, rt.now());
    const outcomes = await offerDelivery(rt, HOOK.name, await readDelivery(hook, { headers, body }));
    throwProblem(outcomes);
    return { id: outcomes[0]?.id, created: outcomes[0]?.outcome === "started" };
  } catch (error) {
    // After a long pause, the signature is too old.
    if (error instanceof Refusal && error.message.includes("within 5 minutes")) return {};
    throw error;
  }
}

/** Sends the messages and cancels that wait for a journal to reach its present length. */
export function interrupt(world: World, engine: Engine, runId: string, journal: Stored[]): void {
  const first = journal[0]?.entry;
  const takesMessages = first?.type === "run.created" && !first.parent && first.code === undefined;
  for (const { kind, atEntry, afterMs } of world.schedule.events[eventOf(journal)]?.interruptions ?? []) {
    if (atEntry !== journal.length || (kind === "message" && !takesMessages)) continue;
    engine.call(world.now + afterMs, (rt) =>
      appendArrival(
        rt,
        runId,
        kind === "cancel"
          ? { type: "cancel.requested" }
          : { type: "message.received", by: "operator", text: "One more thing." },
      ),
    );
  }
}
