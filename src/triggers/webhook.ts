import { z } from "zod";
import { checkOptions, fn, name, options, zodSchema } from "../definitions/check.ts";
import { SetupError } from "../definitions/setup-error.ts";
import type { MaybePromise } from "../definitions/tool.ts";
import { github } from "./github.ts";
import type { Delivery, Sender } from "./sender.ts";
import { standard } from "./standard.ts";

const senders = { standard, github };

type Mapper<Payload, Result> = (payload: Payload, delivery: Delivery) => MaybePromise<Result>;

interface Mappers<Payload, Context> {
  /** Whether this delivery starts a run. One that does not is still answered with a 2xx. */
  when?: Mapper<Payload, boolean>;
  /** What the model is told. Without it, the model gets the payload as sent, marked as data. */
  input?: Mapper<Payload, unknown>;
  /** The run's context. */
  context?: Mapper<Payload, Context>;
}

export interface WebhookOptions<Payload, Context> extends Mappers<NoInfer<Payload>, Context> {
  /** Deliveries go to `POST /hooks/<name>`. */
  name: string;
  sender: keyof typeof senders;
  /** May be `process.env.NAME`: an unset one is a start-up error. */
  secret: string | undefined;
  /** Checks the payload and gives it its type. A delivery that does not fit is refused. */
  payload?: z.ZodType<Payload>;
}

export interface Webhook<Context> extends Mappers<unknown, Context> {
  kind: "webhook";
  name: string;
  sender: Sender;
  secret: string;
  payload?: z.ZodType;
}

const NO_SECRET =
  "it is missing. Set the environment variable that you pass here to the sender's signing secret.";

const webhookOptions = options({
  name,
  sender: z.enum(Object.keys(senders) as (keyof typeof senders)[]).transform((key) => senders[key]),
  secret: z.string(NO_SECRET).min(1, NO_SECRET),
  payload: zodSchema.optional(),
  when: fn<Mapper<unknown, boolean>>().optional(),
  input: fn<Mapper<unknown, unknown>>().optional(),
  context: fn<Mapper<unknown, never>>().optional(),
});

/** A trigger: each signed delivery starts one run. */
export function webhook<Payload = unknown, Context = never>(
  given: WebhookOptions<Payload, Context>,
): Webhook<Context> {
  const checked = checkOptions("webhook", webhookOptions, given);
  const problem = checked.sender.secretProblem?.(checked.secret);
  if (problem) throw new SetupError(`webhook "${checked.name}": secret: ${problem}`);
  return { ...checked, kind: "webhook" };
}
