import type { Api, Call, Target } from "./api.ts";
import { type Fields, isJsonObject } from "./json.ts";
import type { AssistantMessage, Media, ModelRequest } from "./model.ts";

const MAX_CACHE_KEY_LENGTH = 64;
const MAX_TOOL_NAME_LENGTH = 64;
/** Above what prose, code or JSON reach, so that a count made with it errs low. */
const MOST_CHARACTERS_PER_TOKEN = 6;

export function requestBody(api: Api, request: ModelRequest, target: Target): Fields {
  // OpenAI refuses these two in a request with no tools.
  const { tool_choice, parallel_tool_calls, ...settings } = target.settings;
  return {
    model: target.model,
    stream: true,
    // Strict servers refuse a field that they don't know.
    ...(target.provider === "openai" && {
      prompt_cache_key: request.cacheKey.slice(0, MAX_CACHE_KEY_LENGTH),
    }),
    ...settings,
    ...(request.tools.length > 0 && { tool_choice, parallel_tool_calls }),
    ...api.fields(request, target),
  };
}

export function nativeData(message: AssistantMessage, api: Api["name"]): unknown {
  return message.native?.api === api ? message.native.data : undefined;
}

/** Text that was cut inside a surrogate pair is not valid JSON to OpenAI. */
export const sendableText = (text: string): string => text.toWellFormed();

export const dataUrl = ({ type, base64 }: Media): string => `data:${type};base64,${base64}`;

export const isImage = ({ type }: Media): boolean => type.startsWith("image/");

/** OpenAI goes by a file's extension, and a run's files are typed by their bytes. */
export const pdfName = ({ name }: Media): string => `${name.replace(/^.*\/|\.pdf$/gi, "")}.pdf`;

/** At "auto", newer models may keep the original resolution, at 10,000 patches or more. */
export const IMAGE_DETAIL = "high";

/** Servers check past calls too, so a malformed one would fail every later request of the run. */
export function sendableCall(call: Call): { name: string; arguments: string } {
  const name = call.name.replace(/[^\w-]/g, "_").slice(0, MAX_TOOL_NAME_LENGTH) || "unnamed";
  if (isJsonObject(call.arguments)) return { name, arguments: call.arguments };
  const wrapped = call.arguments.trim() ? { invalid_arguments: sendableText(call.arguments) } : {};
  return { name, arguments: JSON.stringify(wrapped) };
}

/** A low estimate of the request's input tokens. */
export function fewestInputTokens({ instructions, messages, tools }: ModelRequest): number {
  let characters = instructions.length + JSON.stringify(tools).length;
  for (const message of messages) {
    characters += message.text.length;
    if (message.role === "assistant") for (const call of message.calls) characters += call.arguments.length;
  }
  return Math.floor(characters / MOST_CHARACTERS_PER_TOKEN);
}
