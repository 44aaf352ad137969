import { z } from "zod";
import type { Env } from "../definitions/setup-error.ts";

/** A model as an agent names it. Settings are read late, since a Worker has none while it loads. */
export interface Model {
  readonly name: string;
  /** Throws a `SetupError` if a setting is missing. Makes no request. */
  connect(env: Env): ModelClient;
}

export interface ModelClient {
  /** For traces: who serves it, by OpenTelemetry's name if that has one. */
  readonly provider?: string;
  /** In tokens, if it is known. */
  readonly contextWindow?: number;
  /** The most that an image or a PDF's page is billed as, for a model that takes more than is usual. */
  readonly pictureTokens?: number;
  /** In USD at the prices of time `at`, or null if the price is unknown. */
  cost(usage: TokenUsage, at: number): number | null;
  /** Makes one request, with no retry. Never rejects: a failure is a value. */
  complete(request: ModelRequest): Promise<ModelReply | ModelFault>;
}

export interface ModelRequest {
  instructions: string;
  messages: readonly Message[];
  tools: readonly ToolSpec[];
  maxOutputTokens: number;
  /** Which of the run's replies this asks for, from 1. After a compaction the messages no longer tell. */
  turn?: number;
  purpose?: "summary";
  /** Extra fields for the request, from the agent's capabilities. */
  settings?: Record<string, unknown>;
  /** The same for every request of a run, to help the provider's prompt cache. */
  cacheKey: string;
  /** A server's complaint can quote the request, and is not cut within what this takes. */
  asKept?(text: string): string;
  signal: AbortSignal;
}

export interface ToolSpec {
  name: string;
  description: string;
  /** A JSON Schema whose root is an object. */
  parameters: Record<string, unknown>;
}

/** A PNG, JPEG, GIF or WebP image, or a PDF. */
export interface Media {
  name: string;
  type: string;
  base64: string;
}

export type Message =
  | { role: "user"; text: string; media?: Media[] }
  | AssistantMessage
  | { role: "tool"; callId: string; text: string; media?: Media[] };

export const assistantMessage = z.object({
  role: z.literal("assistant"),
  text: z.string(),
  /** Ids are present and differ within a message. `arguments` is as the model wrote it. */
  calls: z.array(z.object({ id: z.string(), name: z.string(), arguments: z.string() })),
  /** What the provider shows of the model's reasoning. It is for people, and is never sent back. */
  reasoning: z.string().optional(),
  /** What the provider wants back with this message. Only the API that wrote it reads it. */
  native: z.object({ api: z.string(), data: z.unknown() }).optional(),
});
export type AssistantMessage = z.infer<typeof assistantMessage>;

/** `input` includes the cached and cache-write tokens, and `output` the reasoning tokens. */
export const tokenUsage = z.object({
  input: z.number(),
  cachedInput: z.number(),
  cacheWrite: z.number(),
  output: z.number(),
});
export type TokenUsage = z.infer<typeof tokenUsage>;

export interface ModelReply {
  kind: "reply";
  /** Only a "complete" message may be acted on. For "refused", its text gives the reason. */
  finish: "complete" | "cut_off" | "refused";
  message: AssistantMessage;
  /** Absent if the provider reported none. */
  usage?: TokenUsage;
}

export interface ModelFault {
  kind: "fault";
  /** A sentence for the operator. It holds no secret. */
  cause: string;
  /** Whether the same request may succeed later. */
  passing: boolean;
  /** False only if the provider certainly did no work: it refused the request, or was never reached. */
  mayBeBilled: boolean;
  retryAfterMs?: number;
  /** The request was too long for the model's window. */
  overflow?: boolean;
}
