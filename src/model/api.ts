import type { Endpoint } from "./endpoint.ts";
import type { Fields } from "./json.ts";
import type { AssistantMessage, ModelReply, ModelRequest, TokenUsage } from "./model.ts";

/** What differs between Chat Completions and Responses. */
export interface Api {
  name: "chat" | "responses";
  path: string;
  /** The fields that are this API's own. `requestBody` adds the shared ones. */
  fields(request: ModelRequest, target: Target): Fields;
  /** Throws a `StreamError` if the events hold an error, or end with no finish. */
  read(events: AsyncIterable<Fields>): Promise<Draft>;
}

export interface Target {
  model: string;
  provider: Endpoint["provider"];
  settings: Fields;
}

export type Call = AssistantMessage["calls"][number];

/** A reply as the server gave it. Its call ids may be empty or repeat. */
export interface Draft {
  finish: ModelReply["finish"];
  /** For "refused", the reason if the server gave one. */
  text: string;
  /** As much of it as can be read. Empty if none can. */
  reasoning: string;
  calls: Call[];
  /** What to send back with the message, if anything. It refers to calls by their position. */
  native: unknown;
  usage: TokenUsage | undefined;
}
