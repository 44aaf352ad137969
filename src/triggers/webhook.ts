import { z } from "zod";
import { checkOptions, name, options } from "../definitions/check.ts";
import { SetupError } from "../definitions/setup-error.ts";
import { github } from "./github.ts";
import { linear } from "./linear.ts";
import { type Awaitable, CANCEL_NEEDS_THREAD, type Rules, ruleOptions } from "./rules.ts";
import type { Delivery, Sender } from "./sender.ts";
import { shopify } from "./shopify.ts";
import { slack } from "./slack.ts";
import { standard, svix } from "./standard.ts";
import { stripe } from "./stripe.ts";
import { token } from "./token.ts";

const senders = { standard, github, svix, stripe, slack, shopify, linear, token: token() };
type SenderName = keyof typeof senders;

export interface DeliveryInfo extends Delivery {
  /** As they came. The signature covers few of them, or none. */
  headers: Headers;
}

interface Filters {
  /** The kinds of event to take, such as "issues" or "issues.opened". Others are filtered before `payload`. */
  topics?: readonly string[];
  /** Lets in what bots write, which is filtered by default. */
  bots?: boolean;
  /** The accounts that the agent acts as. All that they do is filtered. */
  self?: readonly string[];
  /** Makes equal bodies under new ids count as new events, for these topics or for all. So do replays. */
  allowIdentical?: boolean | readonly string[];
}

export interface WebhookOptions<Payload, Context> extends Rules<Payload, DeliveryInfo, Context>, Filters {
  /** Deliveries go to `POST /hooks/<name>`. Several agents can share a name. */
  name: string;
  sender: SenderName | Sender;
  /** May be `process.env.NAME`: an unset one is a start-up error. Any in a list will do, for rotation. */
  secret: string | undefined | readonly (string | undefined)[];
  /** For the sender "token": the header that holds it. Authorization by default. */
  header?: string;
}

export interface Webhook<Context, Payload = unknown>
  extends Rules<unknown, DeliveryInfo, Context>,
    Filters,
    Awaitable<Payload> {
  kind: "webhook";
  name: string;
  sender: Sender;
  /** Tells whether two webhooks have one sender. */
  senderId: unknown;
  secrets: [string, ...string[]];
}

const NO_SECRET =
  "it is missing. Set the environment variable that you pass here to the sender's signing secret. " +
  'To make one for a trial: echo "whsec_$(openssl rand -base64 24)"';

const names = z.array(z.string().min(1));

const webhookOptions = options({
  name,
  sender: z.custom<SenderName | Sender>(
    (given) =>
      typeof given === "string" ? Object.hasOwn(senders, given) : typeof Object(given).verify === "function",
    `give "${Object.keys(senders).join('"|"')}", or an object with a verify function.`,
  ),
  secret: z.union([z.string(), z.array(z.string().optional())], NO_SECRET),
  header: z
    .string()
    .regex(/^[\w-]+$/, "give a header's name, such as X-Gitlab-Token.")
    .optional(),
  topics: names.min(1, "list at least one, or leave it out to take all.").optional(),
  bots: z.boolean().optional(),
  self: names.optional(),
  allowIdentical: z.union([z.boolean(), names], "give true, or a list of topics.").optional(),
  ...ruleOptions<DeliveryInfo>(),
})
  .refine(
    ({ cancelWhen, thread, sender }) => !cancelWhen || thread || sender === "slack",
    CANCEL_NEEDS_THREAD,
  )
  .refine(({ header, sender }) => !header || sender === "token", {
    path: ["header"],
    error: 'it is only for the sender "token".',
  })
  .refine(({ topics, sender }) => !topics || sender !== "token", {
    path: ["topics"],
    error: 'the sender "token" names no topic. Use `when`.',
  });

/** A trigger: each signed delivery starts one run. */
export function webhook<Payload = unknown, Context = never>(
  given: WebhookOptions<Payload, Context>,
): Webhook<Context, Payload> {
  const { sender: chosen, secret, header, ...checked } = checkOptions("webhook", webhookOptions, given);
  const sender: Sender = header ? token(header) : typeof chosen === "string" ? senders[chosen] : chosen;
  // The old secret's variable is unset once a rotation is over.
  const [first, ...rest] = [secret].flat().filter((each): each is string => Boolean(each?.trim()));
  const problem = first && [first, ...rest].map((each) => sender.secretProblem?.(each)).find(Boolean);
  if (!first || problem) throw new SetupError(`webhook "${checked.name}": secret: ${problem || NO_SECRET}`);
  const senderId = header ? `token in ${header.toLowerCase()}` : chosen;
  return { ...checked, kind: "webhook", sender, senderId, secrets: [first, ...rest] };
}

/** A delivery is verified once for all the agents on its hook, so they must agree on how. */
export function checkSharedHooks(hooks: Webhook<unknown>[]): void {
  const secretsOf = ({ secrets }: Webhook<unknown>): string => JSON.stringify(secrets.toSorted());
  for (const hook of hooks) {
    const first = hooks.find((each) => each.name === hook.name) ?? hook;
    if (first.senderId === hook.senderId && secretsOf(first) === secretsOf(hook)) continue;
    throw new SetupError(
      `The webhook name "${hook.name}" is used twice, with another sender or secret. ` +
        "Give both the same, or rename one of the two.",
    );
  }
}
