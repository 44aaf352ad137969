import type { Api, Draft, Target } from "./api.ts";
import { StreamError, UNFINISHED_STREAM } from "./faults.ts";
import { asFields, asList, asText, type Fields } from "./json.ts";
import type { AssistantMessage, Media, Message, ModelRequest } from "./model.ts";
import { reasoningOfItems } from "./reasoning.ts";
import { readArguments, readUsage } from "./reply.ts";
import {
  dataUrl,
  IMAGE_DETAIL,
  isImage,
  nativeData,
  pdfName,
  sendableCall,
  sendableText,
} from "./request.ts";

/** Responses. Its native data is the output items, less what the message's `calls` hold. */
export const responses: Api = { name: "responses", path: "/responses", fields, read };

/** These don't reason, and may refuse a request for encrypted reasoning. */
const MODEL_WITHOUT_REASONING = /(^|[/:])(chat)?gpt-[34]/i;
const LAST_EVENT = /^response\.(completed|incomplete|failed)$/;

const isCall = (item: Fields): boolean => item.type === "function_call";

function fields({ instructions, messages, tools, maxOutputTokens }: ModelRequest, target: Target): Fields {
  return {
    store: false,
    ...(!MODEL_WITHOUT_REASONING.test(target.model) && { include: ["reasoning.encrypted_content"] }),
    max_output_tokens: maxOutputTokens,
    ...(instructions && { instructions: sendableText(instructions) }),
    ...(tools.length > 0 && {
      tools: tools.map(({ name, description, parameters }) => ({
        type: "function",
        name,
        description,
        parameters,
        strict: false,
      })),
    }),
    input: messages.flatMap(toItems),
  };
}

function toItems(message: Message): Fields[] {
  switch (message.role) {
    case "user":
      return [{ role: "user", content: toContent(message) }];
    case "tool":
      return [{ type: "function_call_output", call_id: message.callId, output: toContent(message) }];
    case "assistant":
      return toAssistantItems(message);
  }
}

function toContent({ text, media = [] }: { text: string; media?: Media[] }): string | Fields[] {
  if (media.length === 0) return sendableText(text);
  const parts = media.map((each) =>
    isImage(each)
      ? { type: "input_image", image_url: dataUrl(each), detail: IMAGE_DETAIL }
      : { type: "input_file", filename: pdfName(each), file_data: dataUrl(each) },
  );
  return [{ type: "input_text", text: sendableText(text) }, ...parts];
}

function toAssistantItems(message: AssistantMessage): Fields[] {
  const calls = message.calls.map((call) => ({
    type: "function_call",
    call_id: call.id,
    ...sendableCall(call),
  }));
  const native = asList(nativeData(message, "responses"));
  if (native.length > 0 && native.filter(isCall).length === calls.length) {
    return native.map((item) => (isCall(item) ? { ...item, ...calls.shift() } : item));
  }
  if (!message.text && calls.length > 0) return calls;
  return [{ role: "assistant", content: sendableText(message.text) }, ...calls];
}

async function read(events: AsyncIterable<Fields>): Promise<Draft> {
  const streamed: Fields[] = [];
  let last: Fields | undefined;
  for await (const event of events) {
    if (event.type === "error") throw new StreamError(event);
    if (event.type === "response.output_item.done") streamed.push(event);
    else if (LAST_EVENT.test(asText(event.type))) last = event;
  }
  if (!last) throw new StreamError(UNFINISHED_STREAM);

  const response = asFields(last.response);
  const status = asText(response.status) || asText(last.type).replace("response.", "");
  if (response.error || (status !== "completed" && status !== "incomplete")) {
    throw new StreamError(response.error ?? `The reply ended with "${status}".`);
  }
  streamed.sort((a, b) => Number(a.output_index) - Number(b.output_index));
  // Some servers list the items only at the end, and some only along the way.
  const listed = asList(response.output);
  const items = listed.length > streamed.length ? listed : streamed.map((event) => asFields(event.item));

  const refusal = joinParts(items, "refusal");
  const refused = refusal || asFields(response.incomplete_details).reason === "content_filter";
  const unrefusedFinish = status === "completed" ? "complete" : "cut_off";
  return {
    finish: refused ? "refused" : unrefusedFinish,
    text: refused ? refusal : joinParts(items, "text"),
    reasoning: reasoningOfItems(items),
    calls: items.filter(isCall).map((item) => ({
      id: asText(item.call_id),
      name: asText(item.name),
      arguments: readArguments(item.arguments),
    })),
    native: toNative(items),
    usage: readUsage(response.usage, "input_tokens", "output_tokens"),
  };
}

function joinParts(items: Fields[], key: "text" | "refusal"): string {
  const textOf = (item: Fields) => asList(item.content).reduce((text, part) => text + asText(part[key]), "");
  const messages = items.filter((item) => item.type === "message");
  return messages.map(textOf).filter(Boolean).join("\n\n");
}

function toNative(items: Fields[]): Fields[] | undefined {
  // OpenAI refuses reasoning that nothing follows, which is how a reply cut off in thought ends.
  const kept = items.slice(0, items.findLastIndex((item) => item.type !== "reasoning") + 1);
  if (kept.length === 0) return undefined;
  return kept.map((item) => {
    const { call_id: _id, name: _name, arguments: _arguments, ...rest } = item;
    return isCall(item) ? rest : item;
  });
}
