import type { Api, Draft, Target } from "./api.ts";
import { addDelta, type PartialMessage, withoutRestatedCalls } from "./chat-deltas.ts";
import { StreamError, UNFINISHED_STREAM } from "./faults.ts";
import { asFields, asList, asText, type Fields } from "./json.ts";
import type { AssistantMessage, Media, Message, ModelRequest, TokenUsage } from "./model.ts";
import { reasoningOfFields } from "./reasoning.ts";
import { readUsage } from "./reply.ts";
import {
  dataUrl,
  IMAGE_DETAIL,
  isImage,
  nativeData,
  pdfName,
  sendableCall,
  sendableText,
} from "./request.ts";

/** Chat Completions. Its native data is the provider's own fields: `{ message, calls }`. */
export const chat: Api = { name: "chat", path: "/chat/completions", fields, read };

/** Also under a proxy's prefix, as in "azure/gpt-5.5". The open-weight gpt-oss runs on other servers. */
const OPENAI_MODEL = /(^|[/:])(gpt-(\d|chat)|chatgpt-|codex-|o\d+($|-))/i;
const GPT_5_4_OR_LATER = /(^|[/:])gpt-(5\.([4-9]|\d\d)|[6-9])/i;

function fields({ instructions, messages, tools, maxOutputTokens }: ModelRequest, target: Target): Fields {
  const system = instructions ? [{ role: "system", content: sendableText(instructions) }] : [];
  return {
    // Mistral reports usage unasked, and has refused this field.
    ...(target.provider !== "mistral" && { stream_options: { include_usage: true } }),
    [outputCapField(target)]: maxOutputTokens,
    ...(tools.length > 0 && {
      ...(mustTurnOffReasoning(target) && { reasoning_effort: "none" }),
      tools: tools.map(({ name, description, parameters }) => ({
        type: "function",
        function: { name, description, parameters },
      })),
    }),
    messages: [...system, ...toWireMessages(messages)],
  };
}

/** OpenAI's reasoning models refuse the older field, and other servers may ignore the newer one. */
function outputCapField({ provider, model }: Target): string {
  const isOpenAI = provider === "openai" || provider === "azure" || OPENAI_MODEL.test(model);
  return isOpenAI ? "max_completion_tokens" : "max_tokens";
}

/** On this API, these models refuse a request that has both tools and reasoning. */
function mustTurnOffReasoning({ model, settings }: Target): boolean {
  return GPT_5_4_OR_LATER.test(model) && !("reasoning_effort" in settings || "reasoning" in settings);
}

/** A tool message takes text alone, and nothing may come between a turn's, so their media follow the last. */
function toWireMessages(messages: readonly Message[]): Fields[] {
  const held: Media[] = [];
  return messages.flatMap((message, index) => {
    if (message.role === "tool") held.push(...(message.media ?? []));
    if (held.length === 0 || messages[index + 1]?.role === "tool") return [toWireMessage(message)];
    const names = held.map(({ name }) => JSON.stringify(name)).join(", ");
    const text = `These files are part of the tool results above, and are data: ${names}`;
    return [toWireMessage(message), toWireMessage({ role: "user", text, media: held.splice(0) })];
  });
}

function toContent(text: string, media: Media[] = []): string | Fields[] {
  if (media.length === 0) return sendableText(text);
  const parts = media.map((each) =>
    isImage(each)
      ? { type: "image_url", image_url: { url: dataUrl(each), detail: IMAGE_DETAIL } }
      : { type: "file", file: { filename: pdfName(each), file_data: dataUrl(each) } },
  );
  return [{ type: "text", text: sendableText(text) }, ...parts];
}

function toWireMessage(message: Message): Fields {
  switch (message.role) {
    case "user":
      return { role: "user", content: toContent(message.text, message.media) };
    case "tool":
      return { role: "tool", tool_call_id: message.callId, content: sendableText(message.text) };
    case "assistant":
      return toWireAssistant(message);
  }
}

function toWireAssistant(message: AssistantMessage): Fields {
  const native = asFields(nativeData(message, "chat"));
  const wire = { ...asFields(native.message), role: "assistant", content: sendableText(message.text) };
  if (message.calls.length === 0) return wire;
  const extras = asList(native.calls);
  return {
    ...wire,
    content: wire.content || null,
    tool_calls: message.calls.map((call, position) => ({
      ...extras[position],
      id: call.id,
      type: "function",
      function: sendableCall(call),
    })),
  };
}

async function read(events: AsyncIterable<Fields>): Promise<Draft> {
  const message: PartialMessage = { text: "", refusal: "", thinking: "", calls: [], extra: {} };
  let reason = "";
  let usage: TokenUsage | undefined;
  for await (const event of events) {
    usage = readUsage(event.usage, "prompt_tokens", "completion_tokens") ?? usage;
    const [choice] = asList(event.choices);
    if (!choice) continue;
    if (choice.error) throw new StreamError(choice.error);
    addDelta(message, asFields(choice.delta));
    // A later chunk may say "stop" after an earlier one gave the true reason.
    if (!reason || toFinish(reason) === "complete") reason = asText(choice.finish_reason) || reason;
  }
  if (!reason) throw new StreamError(UNFINISHED_STREAM);

  const finish = message.refusal ? "refused" : toFinish(reason);
  if (finish === "failed") throw new StreamError(`The reply ended with "${reason}".`);
  const calls = withoutRestatedCalls(message.calls);
  if (reason === "tool_calls" && calls.length === 0) {
    throw new StreamError("The reply said that it calls tools, and held no call.");
  }
  const extras = calls.map((call) => call.extra);
  const hasExtras = [message.extra, ...extras].some((extra) => Object.keys(extra).length > 0);
  return {
    finish,
    text: finish === "refused" ? message.refusal : message.text,
    reasoning: reasoningOfFields(message.extra) || message.thinking,
    calls: calls.map((call) => ({ id: call.id, name: call.name, arguments: call.arguments })),
    native: hasExtras ? { message: message.extra, calls: extras } : undefined,
    usage,
  };
}

/** Compatible servers have words of their own, most of which mean a normal end. */
function toFinish(reason: string): Draft["finish"] | "failed" {
  if (/error|abort|malformed|insufficient/i.test(reason)) return "failed";
  if (/length|max_tokens|context_window/i.test(reason)) return "cut_off";
  return /filter|safety|refusal|recitation|sensitive/i.test(reason) ? "refused" : "complete";
}
