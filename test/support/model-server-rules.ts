// What the stand-in model server demands of a request.
import { isDeepStrictEqual } from "node:util";
import type { Json, ScriptRequest, SeenMessage } from "./model-server.ts";
import type { Issued } from "./model-server-events.ts";

export class Refusal extends Error {
  status: number;
  code: string | null;

  constructor(message: string, status = 400, code: string | null = null) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

function demand(condition: unknown, message: string): asserts condition {
  if (!condition) throw new Refusal(message);
}

const TOOL_NAME = /^[\w-]{1,64}$/;
const MAX_CHAT_TOOLS = 128;
const MIN_RESPONSES_OUTPUT_TOKENS = 16;

export function readRequest(api: ScriptRequest["api"], body: Json, issued: Issued) {
  demand(typeof body.model === "string", "You must provide a model.");
  demand(body.stream === true, "The stand-in only streams.");
  checkTools(api, body);
  const read = api === "chat" ? readChat(body, issued) : readResponses(body, issued);
  demand(read.maxOutputTokens >= 1, "The output cap must be at least 1.");
  checkTranscript(read.messages);
  return {
    ...read,
    turn: 1 + read.messages.filter(({ role }) => role === "assistant").length,
    results: read.messages.filter(({ role }) => role === "tool").map(({ text }) => text),
  };
}

function checkTools(api: ScriptRequest["api"], body: Json) {
  if (!body.tools) {
    demand(!("tool_choice" in body || "parallel_tool_calls" in body), "Tool settings need 'tools'.");
    return;
  }
  demand(body.tools.length > 0, "Invalid 'tools': empty array.");
  for (const tool of body.tools) {
    const { name, parameters, strict } = api === "chat" ? tool.function : tool;
    demand(tool.type === "function" && TOOL_NAME.test(name ?? ""), `Invalid tool name '${name}'.`);
    const isObject =
      parameters?.type === "object" && !["anyOf", "oneOf", "allOf"].some((k) => k in parameters);
    demand(isObject, `Invalid schema for function '${name}': its root must be of type "object".`);
    demand(api === "chat" ? !strict : strict === false, "The stand-in takes only non-strict tools.");
  }
}

function checkTranscript(messages: SeenMessage[]) {
  demand(messages.length > 0, "The conversation is empty.");
  const unanswered = new Set<string | undefined>();
  const demandAllAnswered = () =>
    demand(unanswered.size === 0, `No result for tool call ${[...unanswered]}.`);
  for (const { role, text, calls = [], callId } of messages) {
    demand(typeof text === "string" && text.isWellFormed(), "A message's text is not a valid string.");
    if (role === "tool") {
      demand(unanswered.delete(callId), `No tool call awaits the result '${callId}'.`);
      continue;
    }
    demandAllAnswered();
    for (const call of calls) {
      demand(call.id && !unanswered.has(call.id), `Missing or duplicate tool call id '${call.id}'.`);
      demand(TOOL_NAME.test(call.name), `Invalid name '${call.name}' in a tool call.`);
      demand(isObjectText(call.arguments), `The arguments of '${call.id}' are not a JSON object.`);
      unanswered.add(call.id);
    }
  }
  demandAllAnswered();
}

function isObjectText(text: string) {
  try {
    return text.trimStart().startsWith("{") && Boolean(JSON.parse(text));
  } catch {
    return false;
  }
}

function demandUnchanged(sent: Json, expected: Json = {}) {
  for (const key in expected) {
    demand(isDeepStrictEqual(sent[key], expected[key]), `'${key}' must be passed back unchanged.`);
  }
}

const PART_TYPES = {
  chat: { text: "text", image: "image_url", file: "file" },
  responses: { text: "input_text", image: "input_image", file: "input_file" },
};

function readContent(api: ScriptRequest["api"], content: Json): Pick<SeenMessage, "text" | "media"> {
  if (!Array.isArray(content)) return { text: content };
  const types = PART_TYPES[api];
  const media = content
    .filter(({ type }) => type !== types.text)
    .map((part) => {
      if (part.type === types.image) {
        const { url, detail } =
          api === "chat" ? part.image_url : { url: part.image_url, detail: part.detail };
        demand(/^(auto|low|high|original)$/.test(detail ?? "auto"), `Invalid detail '${detail}'.`);
        return readDataUrl(url, /^image\/(png|jpeg|gif|webp)$/);
      }
      demand(part.type === types.file, `Invalid content part of type '${part.type}'.`);
      const { filename, file_data } = api === "chat" ? part.file : part;
      demand(filename?.endsWith(".pdf"), `Unsupported file '${filename}'.`);
      return { ...readDataUrl(file_data, /^application\/pdf$/), name: filename };
    });
  return { text: content.map((part) => part.text ?? "").join(""), media };
}

function readDataUrl(url: string, types: RegExp) {
  const [start = "", type = ""] = /^data:([\w/]+);base64,/.exec(url) ?? [];
  demand(types.test(type), `Expected a base64 data URL, of a supported type and not '${type}'.`);
  const base64 = url.slice(start.length);
  demand(base64 && Buffer.from(base64, "base64").toString("base64") === base64, "Invalid base64 data.");
  return { type, base64 };
}

function readChat(body: Json, issued: Issued) {
  demand(!(/^(gpt-[5-9]|o\d)/.test(body.model) && "max_tokens" in body), "Use 'max_completion_tokens'.");
  if (body.tools) {
    demand(body.tools.length <= MAX_CHAT_TOOLS, "Invalid 'tools': array too long.");
    const reasons = /^gpt-(5\.[4-9]|[6-9])/.test(body.model) && body.reasoning_effort !== "none";
    demand(!reasons, "Function tools with reasoning_effort are not supported in /v1/chat/completions.");
  }
  const system = body.messages[0]?.role === "system" ? body.messages[0] : undefined;
  const messages = body.messages.slice(system ? 1 : 0).map((message: Json): SeenMessage => {
    const { role, content, tool_calls } = message;
    if (role === "tool") return { role, text: content, callId: message.tool_call_id };
    if (role === "user") return { role, ...readContent("chat", content) };
    demand(role === "assistant", `Invalid role '${role}'.`);
    demand(tool_calls?.length !== 0, "Invalid 'tool_calls': empty array.");
    const calls = (tool_calls ?? []).map((call: Json) => {
      demandUnchanged(message, issued.get(call.id)?.message);
      demandUnchanged(call, issued.get(call.id)?.call);
      return { id: call.id, ...call.function };
    });
    return { role, text: tool_calls ? (content ?? "") : content, calls };
  });
  // Like some local servers, it ignores the newer field for a model that is not OpenAI's.
  const newerCap = /^(gpt-\d|o\d)/.test(body.model) ? body.max_completion_tokens : undefined;
  return {
    instructions: (system?.content ?? "") as string,
    messages: messages as SeenMessage[],
    maxOutputTokens: (newerCap ?? body.max_tokens ?? Infinity) as number,
  };
}

function readResponses(body: Json, issued: Issued) {
  const maxOutputTokens: number = body.max_output_tokens ?? Infinity;
  demand(maxOutputTokens >= MIN_RESPONSES_OUTPUT_TOKENS, "Invalid 'max_output_tokens': expected 16 or more.");
  const messages: SeenMessage[] = [];
  for (const [position, item] of body.input.entries()) {
    checkItem(item, body.input[position - 1], body.input[position + 1], issued);
    if (item.type === "function_call_output") {
      messages.push({ role: "tool", ...readContent("responses", item.output), callId: item.call_id });
    } else if (item.role === "user") {
      messages.push({ role: "user", ...readContent("responses", item.content) });
    } else {
      if (messages.at(-1)?.role !== "assistant") messages.push({ role: "assistant", text: "", calls: [] });
      addToTurn(messages.at(-1) as SeenMessage, item);
    }
  }
  return { instructions: (body.instructions ?? "") as string, messages, maxOutputTokens };
}

function checkItem(item: Json, previous: Json, next: Json, issued: Issued) {
  if (item.type === "reasoning") {
    demand(item.encrypted_content, `Item '${item.id}' not found: the stand-in stores nothing.`);
    const isFollowed = next?.type === "function_call" || next?.type === "message";
    demand(isFollowed, `Item '${item.id}' was provided without its required following item.`);
  }
  const original = issued.get(item.id);
  if (!original) return;
  const { call_id: _id, name: _name, arguments: _arguments, ...opaque } = original.item;
  demandUnchanged(item, opaque);
  const isInPlace = !original.follows || previous?.id === original.follows;
  demand(isInPlace, `Item '${item.id}' was provided without its required item '${original.follows}'.`);
}

function addToTurn(turn: SeenMessage, item: Json) {
  if (item.type === "function_call") {
    turn.calls?.push({ id: item.call_id, name: item.name, arguments: item.arguments });
  } else if (item.type !== "reasoning") {
    demand(item.role === "assistant", `Invalid input item of type '${item.type}'.`);
    const parts = typeof item.content === "string" ? [{ text: item.content }] : item.content;
    turn.text += parts.map((part: Json) => part.text ?? "").join("");
  }
}
