import { z } from "zod";
import { fn, options } from "../definitions/check.ts";
import { standard } from "../triggers/standard.ts";

type Address<Context> = string | ((context: Context) => string | undefined);

export interface ReportTo<Context> {
  /** Whether a run that began in Slack replies there. True by default. */
  thread?: boolean;
  /** A channel, or a member id. */
  slack?: Address<Context>;
  email?: Address<Context>;
  /** Gets the run as a Standard Webhook. */
  webhook?: { url: string; secret: string | undefined };
}

const fromContext = fn<(context: unknown) => string | undefined>();
const SECRET_RULE = "set it to whsec_ and then base64.";

export const reportTo = options({
  thread: z.boolean().optional(),
  slack: z
    .union([z.string().min(1), fromContext], "give a channel, or a function of the context.")
    .optional(),
  email: z.union([z.email(), fromContext], "give an address, or a function of the context.").optional(),
  webhook: options({
    url: z
      .url({ protocol: /^https?$/ })
      .refine(
        (url) => !URL.parse(url)?.username && !URL.parse(url)?.password,
        "take the user and password out: the signature is the credential.",
      ),
    secret: z.string(SECRET_RULE).refine((secret) => !standard.secretProblem?.(secret), SECRET_RULE),
  }).optional(),
});
