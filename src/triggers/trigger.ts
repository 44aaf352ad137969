import { z } from "zod";

/** An id from outside is cut to this where it is kept. */
export const MAX_ID_CHARS = 200;

/** What started a run, or joined one. It is stored in the journal. */
export const trigger = z.discriminatedUnion("kind", [
  /** `by` names a token. */
  z.object({ kind: z.literal("api"), by: z.string() }),
  z.object({ kind: z.literal("parent"), runId: z.string() }),
  z.object({ kind: z.literal("webhook"), name: z.string(), id: z.string(), topic: z.string().optional() }),
  z.object({
    kind: z.literal("cron"),
    name: z.string(),
    expression: z.string(),
    timezone: z.string(),
    slot: z.string(),
  }),
  z.object({
    kind: z.literal("event"),
    name: z.string(),
    id: z.string(),
    by: z.string().optional(),
    /** For a finished run's event: the agents whose runs led to this one, earliest first. */
    chain: z.array(z.string()).optional(),
  }),
]);
export type Trigger = z.infer<typeof trigger>;

/** Where in Slack an event came from. A slash command has a channel, but no thread or message. */
export const slackOrigin = z.object({
  channel: z.string(),
  /** The thread to reply in: the message's own `ts`, if it began one. */
  threadTs: z.string().optional(),
  ts: z.string().optional(),
});
export type SlackOrigin = z.infer<typeof slackOrigin>;
