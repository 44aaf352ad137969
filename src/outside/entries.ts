import { z } from "zod";
import { changes } from "../run/changes.ts";
import { entry } from "../run/entry-parts.ts";

/** What the agent says of its own work. Belay has checked none of it. */
const event = z.discriminatedUnion("kind", [
  z.object({ kind: z.enum(["message", "thought", "notice"]), text: z.string() }),
  z.object({
    kind: z.literal("tool"),
    id: z.string(),
    title: z.string(),
    status: z.enum(["started", "completed", "failed"]),
    input: z.string().optional(),
    output: z.string().optional(),
  }),
  z.object({ kind: z.literal("plan"), steps: z.array(z.object({ text: z.string(), status: z.string() })) }),
  z.object({
    kind: z.literal("usage"),
    contextTokens: z.number(),
    /** For the whole session so far. */
    cost: z.object({ amount: z.number(), currency: z.string() }).optional(),
  }),
]);
export type OutsideEvent = z.infer<typeof event>;

const conclusion = z.object({
  status: z.enum(["succeeded", "failed", "stopped"]),
  output: z.string().optional(),
  reason: z.string().optional(),
});
export type Conclusion = z.infer<typeof conclusion>;

/** What a run records of an agent that works outside Belay's own loop. A session is one life of its process. */
export const outsideEntries = [
  /** `usd` is reserved from `purses`. The session is stopped once it reports `allowedUsd`. */
  entry("outside.started", { usd: z.number(), allowedUsd: z.number(), purses: z.array(z.string()) }),
  entry("outside.reported", { event }),
  /** A snapshot of its work. */
  entry("outside.saved", { changes }),
  /** A request for permission, which goes on as a call. Equal requests have one `key`. */
  entry("outside.asked", { call: z.string(), tool: z.string(), input: z.unknown(), key: z.string() }),
  /** While it waits for a person, its time does not count. */
  entry("outside.paused", {}),
  entry("outside.resumed", {}),
  /** Time counts from entry to entry, so without this a crash would give a silent agent its time back. */
  entry("outside.working", {}),
  /** `usd` is what it reported, or null. Without a `conclusion`, the work goes on in another session. */
  entry("outside.ended", {
    cause: z.string(),
    usd: z.number().nullable(),
    /** Whether it ended by itself, or with its worker, and so may have spent more than it reported. */
    crashed: z.enum(["agent", "worker"]).optional(),
    conclusion: conclusion.optional(),
  }),
] as const;
