import { person } from "../people/identity.ts";
import type { Runtime } from "../runtime.ts";
import { bodyJson, bodyText } from "../util/body.ts";
import { digestBytes } from "../util/hash.ts";
import { Refusal } from "../util/refusal.ts";
import { shorten } from "../util/text.ts";
import type { Listener } from "./listeners.ts";
import { offer } from "./offer.ts";
import { filtered, type Outcome, outcomeFor } from "./outcome.ts";
import type { Description, RawDelivery } from "./sender.ts";
import { MAX_ID_CHARS } from "./trigger.ts";
import type { Webhook } from "./webhook.ts";

type Hook = Webhook<unknown>;

/** A topic reaches the model outside the marked data, and may come from a header that is not signed. */
const TOPIC = /^[\p{L}\p{N}_./:-]{1,100}$/u;

/** A verified delivery, as its sender describes it. */
export interface Received extends Description {
  id: string;
  headers: Headers;
  payload: unknown;
  input: NonNullable<Description["input"]>;
  /** The id in full, if the sender gave one. */
  ownId?: string;
}

export function listenersOf(rt: Runtime, name: string): [Listener<Hook>, ...Listener<Hook>[]] {
  const [first, ...rest] = rt.hooks.get(name) ?? [];
  if (!first) throw new Refusal("not_found", "There is no webhook at this address.");
  return [first, ...rest];
}

/** Throws unless the delivery is signed with one of the webhook's secrets. */
export async function verifyDelivery(
  { sender, secrets }: Hook,
  request: RawDelivery,
  now: number,
): Promise<void> {
  const verdicts = await Promise.all(secrets.map((secret) => sender.verify(request, secret, now)));
  if (verdicts.includes(true)) return;
  const problem = verdicts.find((verdict) => typeof verdict === "string");
  throw new Refusal("unauthorized", problem || "The signature is missing or wrong.");
}

export async function readDelivery({ sender }: Hook, { headers, body }: RawDelivery): Promise<Received> {
  const text = bodyText(body);
  const json = sender.unwrap?.(text, headers) ?? text;
  const payload = bodyJson(json);
  const described = sender.describe?.(payload, headers) ?? {};
  const ownId = described.id ? String(described.id) : undefined;
  const idIsSigned = Boolean(described.idIsSigned && ownId);
  const topic = TOPIC.test(described.topic ?? "") ? described.topic : undefined;
  return {
    ...described,
    headers,
    payload,
    ownId,
    id: ownId ? shorten(ownId, MAX_ID_CHARS) : crypto.randomUUID(),
    idIsSigned,
    topic,
    fingerprint:
      described.fingerprint ??
      (idIsSigned ? undefined : `${topic?.toLowerCase()} ${await digestBytes(body)}`),
    // The text as sent: parsing and printing it again would round large ids.
    input: described.input ?? { json },
    from: person.safeParse(described.from).data,
  };
}

/** Gives a delivery to each agent on its hook. Their runs are stored by the time this resolves. */
export function offerDelivery(rt: Runtime, name: string, received: Received): Promise<Outcome[]> {
  const { id, topic, headers, payload, input, from, thread, slack, ignore } = received;
  return Promise.all(
    listenersOf(rt, name).map(({ agent, trigger: hook }) =>
      outcomeFor(agent.name, async () => {
        if (ignore) return filtered("sender", ignore);
        if (hook.topics && !isListed(hook.topics, received))
          return filtered("topics", "Its topic is not among `topics`.");
        return offer(rt, agent, hook, {
          trigger: { kind: "webhook", name, id, topic },
          once: namesOf(hook, received).map((each) => ["hook", name, agent.name, ...each]),
          info: { id, topic, headers },
          barred: writtenByBot(hook, received),
          payload,
          input,
          from,
          thread,
          slack,
        });
      }),
    ),
  );
}

function isListed(topics: readonly string[], { topic, action }: Received): boolean {
  return topics.some((each) => each === topic || (topic && action && each === `${topic}.${action}`));
}

/** A later delivery that has any of these names is a duplicate. */
function namesOf({ allowIdentical = false }: Hook, received: Received): string[][] {
  const { ownId, idIsSigned, fingerprint } = received;
  const mayRepeat = typeof allowIdentical === "boolean" ? allowIdentical : isListed(allowIdentical, received);
  return [
    ...(ownId ? [["id", ownId]] : []),
    ...(fingerprint && (idIsSigned || !mayRepeat) ? [["body", fingerprint]] : []),
  ];
}

function writtenByBot({ self = [], bots }: Hook, { writer, accounts = [] }: Received): Outcome | undefined {
  const isOwn = self.some((own) => accounts.some((account) => account?.toLowerCase() === own.toLowerCase()));
  if (isOwn || writer === "self") return filtered("self", "It comes from the agent's own account.");
  if (writer === "bot" && !bots) return filtered("bots", "A bot wrote it. To let bots in, set `bots: true`.");
  return undefined;
}
