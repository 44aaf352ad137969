// Turns a scripted reply into the events of each API, for the stand-in model server.
import type { Json, Scripted, ScriptRequest } from "./model-server.ts";

/** What must come back unchanged, by the id of the call or item that carried it. */
export type Issued = Map<string, Json>;

const CHARACTERS_PER_TOKEN = 4;
const TOKENS_PER_PICTURE = 765;
const toTokens = (characters: number) => Math.ceil(characters / CHARACTERS_PER_TOKEN);

// Unique across stand-ins, so that one can take over a transcript from another.
const newId = (prefix: string) => `${prefix}_${crypto.randomUUID().slice(-12)}`;

type Reply = ReturnType<typeof withinCap>;

export function withinCap(reply: Scripted, { maxOutputTokens, headers, messages }: ScriptRequest) {
  const media = messages.flatMap((message) => message.media ?? []);
  const textBytes = media.reduce(
    (rest, { base64 }) => rest - base64.length,
    Number(headers["content-length"] ?? 1),
  );
  let room = maxOutputTokens * CHARACTERS_PER_TOKEN;
  let wanted = 0;
  const take = (text: string) => {
    const kept = text.slice(0, room);
    room -= kept.length;
    wanted += text.length;
    return kept;
  };
  const text = take(reply.text ?? "");
  const calls = (reply.calls ?? []).flatMap((call) => {
    const fits = room > 0;
    const written = take(call.arguments ?? JSON.stringify(call.input ?? {}));
    return fits ? [{ ...call, id: call.id ?? newId("call"), arguments: written }] : [];
  });

  const output = reply.usage?.output ?? Math.max(1, toTokens(wanted));
  const isCut = Math.max(output, toTokens(wanted)) > maxOutputTokens;
  const usage = reply.usage !== null && {
    input: toTokens(textBytes) + media.length * TOKENS_PER_PICTURE,
    cachedInput: 0,
    cacheWrite: 0,
    ...reply.usage,
    output: isCut ? maxOutputTokens : output,
  };
  const naturalFinish = calls.length > 0 ? "tool_calls" : "stop";
  return { ...reply, text, calls, usage, finish: reply.finish ?? (isCut ? "length" : naturalFinish) };
}

function split(text: string, size = text.length): string[] {
  const pieces = [];
  for (let start = 0; start < text.length; start += size) pieces.push(text.slice(start, start + size));
  return pieces;
}

function wireUsage({ usage }: Reply, inputKey: string, outputKey: string) {
  if (!usage) return null;
  return {
    [inputKey]: usage.input,
    [`${inputKey}_details`]: { cached_tokens: usage.cachedInput, cache_write_tokens: usage.cacheWrite },
    [outputKey]: usage.output,
    total_tokens: usage.input + usage.output,
  };
}

export function chatEvents(reply: Reply, { body }: ScriptRequest, issued: Issued) {
  const head = { id: newId("chatcmpl"), object: "chat.completion.chunk", model: body.model };
  const chunk = (delta: Json, finish_reason: string | null = null) => ({
    ...head,
    choices: [{ index: 0, delta, finish_reason }],
  });

  const content = [chunk({ role: "assistant", content: "", refusal: null, ...reply.extra })];
  for (const piece of split(reply.text, reply.deltaSize)) content.push(chunk({ content: piece }));
  for (const piece of split(reply.refusal ?? "", reply.deltaSize)) content.push(chunk({ refusal: piece }));
  for (const [index, { id, name, extra, arguments: written }] of reply.calls.entries()) {
    if (extra || reply.extra) issued.set(id, { message: reply.extra, call: extra });
    const opening = { index, id, type: "function", function: { name, arguments: "" }, ...extra };
    content.push(chunk({ tool_calls: [opening] }));
    for (const piece of split(written, reply.deltaSize)) {
      content.push(chunk({ tool_calls: [{ index, function: { arguments: piece } }] }));
    }
  }

  const ending: Json[] = [chunk({}, reply.finish)];
  const usage = wireUsage(reply, "prompt_tokens", "completion_tokens");
  if (usage && body.stream_options?.include_usage) ending.push({ ...head, choices: [], usage });
  return { content, ending };
}

function outputItems(reply: Reply, body: Json): Json[] {
  const items: Json[] = [];
  if (!/^gpt-[34]/.test(body.model)) {
    const encrypted = body.include?.includes("reasoning.encrypted_content");
    const encrypted_content = encrypted ? newId("sealed") : null;
    items.push({ id: newId("rs"), type: "reasoning", summary: [], encrypted_content });
  }
  if (reply.text || reply.refusal) {
    const part = reply.refusal
      ? { type: "refusal", refusal: reply.refusal }
      : { type: "output_text", text: reply.text, annotations: [] };
    const phase = reply.calls.length > 0 ? "commentary" : "final_answer";
    const message = { id: newId("msg"), type: "message", role: "assistant", status: "completed", phase };
    items.push({ ...message, content: [part], ...reply.extra });
  }
  for (const { id, name, extra, arguments: written } of reply.calls) {
    const call = { id: newId("fc"), type: "function_call", status: "completed" };
    items.push({ ...call, call_id: id, name, arguments: written, ...extra });
  }
  return items;
}

export function responsesEvents(reply: Reply, { body }: ScriptRequest, issued: Issued) {
  const output = outputItems(reply, body);
  const head = { id: newId("resp"), object: "response", model: body.model, error: null };
  const content: Json[] = [{ type: "response.created", response: { ...head, status: "in_progress" } }];
  for (const [output_index, item] of output.entries()) {
    issued.set(item.id, { item, follows: output[output_index - 1]?.id });
    content.push({
      type: "response.output_item.added",
      output_index,
      item: { id: item.id, type: item.type },
    });
    const kind = item.type === "message" ? "output_text" : "function_call_arguments";
    for (const delta of split(item.arguments ?? item.content?.[0].text ?? "", reply.deltaSize)) {
      content.push({ type: `response.${kind}.delta`, output_index, item_id: item.id, delta });
    }
    content.push({ type: "response.output_item.done", output_index, item });
  }

  const reasons: Json = { length: "max_output_tokens", content_filter: "content_filter" };
  const reason = reasons[reply.finish];
  const status = reason ? "incomplete" : "completed";
  const usage = wireUsage(reply, "input_tokens", "output_tokens");
  const response = { ...head, status, incomplete_details: reason ? { reason } : null, output, usage };
  return { content, ending: [{ type: `response.${status}`, response }] };
}
