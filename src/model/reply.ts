import { stringify } from "safe-stable-stringify";
import type { Api, Call, Draft } from "./api.ts";
import { asFields, asText, isFields, isJsonObject } from "./json.ts";
import type { AssistantMessage, Message, ModelReply, ModelRequest, TokenUsage } from "./model.ts";

const FILTERED = "The provider's content filter withheld the reply.";

export function toReply(draft: Draft, api: Api["name"], request: ModelRequest): ModelReply {
  const finish = draft.finish === "complete" && ranIntoCap(draft, request) ? "cut_off" : draft.finish;
  const message: AssistantMessage =
    finish === "refused"
      ? { role: "assistant", text: draft.text || FILTERED, calls: [] }
      : {
          role: "assistant",
          text: draft.text,
          calls: withUniqueIds(draft.calls, request.messages),
          ...(draft.native !== undefined && { native: { api, data: withSortedKeys(draft.native) } }),
        };
  if (draft.reasoning) message.reasoning = draft.reasoning;
  return { kind: "reply", finish, message, ...(draft.usage && { usage: draft.usage }) };
}

/** Some servers report a normal finish whenever a reply has calls, even if the cap cut the last one. */
function ranIntoCap({ calls, usage }: Draft, { maxOutputTokens }: ModelRequest): boolean {
  const last = calls.at(-1);
  return !!last && !!usage && usage.output >= maxOutputTokens && !isJsonObject(last.arguments);
}

/** So that the message is sent as the same bytes whether or not storage sorts keys. */
const withSortedKeys = (data: unknown): unknown => JSON.parse(stringify(data) ?? "null");

/** Ids differ across the whole transcript, since some servers refuse one that an earlier turn used. */
function withUniqueIds(calls: Call[], earlier: readonly Message[]): Call[] {
  const taken = new Set([""]);
  for (const message of earlier) {
    if (message.role === "assistant") for (const { id } of message.calls) taken.add(id);
  }
  return calls.map((call) => {
    let id = call.id;
    // Nine letters and digits: the one form that Mistral takes.
    for (let n = taken.size; taken.has(id); n++) id = `call${String(n).padStart(5, "0")}`;
    taken.add(id);
    return { ...call, id };
  });
}

/** A few servers send the object itself in place of its JSON. */
export const readArguments = (value: unknown): string =>
  isFields(value) ? JSON.stringify(value) : asText(value);

const isCount = (value: unknown): value is number =>
  typeof value === "number" && Number.isFinite(value) && value >= 0;
const countOrZero = (value: unknown): number => (isCount(value) ? value : 0);

/** The two APIs report the same counts under different names. */
export function readUsage(reported: unknown, inputKey: string, outputKey: string): TokenUsage | undefined {
  const usage = asFields(reported);
  const { [inputKey]: input, [outputKey]: output } = usage;
  if (!isCount(input) || !isCount(output) || input + output === 0) return undefined;
  const details = asFields(usage[`${inputKey}_details`]);
  return {
    input,
    cachedInput: countOrZero(details.cached_tokens),
    cacheWrite: countOrZero(details.cache_write_tokens),
    // Some servers count reasoning tokens, which are billed as output, in the total alone.
    output: Math.max(output, countOrZero(usage.total_tokens) - input),
  };
}
