import { encodeBase64 } from "hono/utils/encode";
import { afterModelHooks } from "../capabilities/hooks.ts";
import { instructionsOf, kitOf } from "../capabilities/kit.ts";
import { compact, cutFor } from "../context/compact.ts";
import { sizeOfRequest } from "../context/size.ts";
import { modelOf, windowOf } from "../context/window.ts";
import type { Media, Message } from "../model/model.ts";
import type { ConnectedModel } from "../runtime.ts";
import { shortDigest } from "../util/hash.ts";
import { byteLength } from "../util/text.ts";
import { callModel } from "./call-model.ts";
import type { MediaRef } from "./changes.ts";
import { patiently } from "./lease.ts";
import { fail, LOOK, type Move, type Turn } from "./turn.ts";

const MIN_OUTPUT_TOKENS = 256;

/** Takes one turn with the model, after making room for it if that is needed. */
export async function askModel(turn: Turn): Promise<Move> {
  const { agent, state } = turn;
  const model = modelOf(turn);
  const instructions = await instructionsOf(turn);
  const kit = kitOf(turn);
  const digest = shortDigest([instructions, kit.digest]);
  const size = sizeOfRequest(state, { model: model.id, digest, bytes: byteLength(instructions) + kit.bytes });

  const cut = state.justCompacted ? undefined : cutFor(turn, model, size);
  if (cut !== undefined) return compact(turn, model, cut);
  if (state.overflows > 0 && !state.justCompacted)
    return fail(`Even with its transcript compacted: ${state.outage?.cause}`);

  // Some servers refuse a request whose input and cap together pass the window.
  const room = model.client.contextWindow ? windowOf(turn, model) - size.likely : Number.POSITIVE_INFINITY;
  const needsTools = kit.tools.size > 1 || state.created.input.stored || state.created.thread;
  const result = await callModel(turn, {
    model,
    instructions,
    preamble: digest,
    inputTokens: size.most,
    likelyTokens: size.likely,
    outputTokens: Math.max(MIN_OUTPUT_TOKENS, room),
    messages: () => transcriptFor(turn, model),
    // With only the built-in tool, and nothing for it to read, it can run on a server that takes no tools.
    tools: needsTools ? kit.specs : [],
    settings: agent.modelSettings,
  });
  if ("to" in result) return result;
  await afterModelHooks(turn);
  return LOOK;
}

/** With the bytes of images and PDFs, and without the fields that another provider wanted back. */
async function transcriptFor(turn: Turn, model: ConnectedModel): Promise<readonly Message[]> {
  const { messages, mediaBytes } = turn.state;
  if (mediaBytes === 0 && !turn.agent.models.fallback) return messages;
  const sent: Message[] = [];
  for (const { attached, writer, ...message } of messages) {
    if (message.role === "assistant")
      sent.push(writer === model.id ? message : { ...message, native: undefined });
    else
      sent.push(
        attached
          ? { ...message, media: (await Promise.all(attached.map((each) => load(turn, each)))).flat() }
          : message,
      );
  }
  return sent;
}

async function load({ rt }: Turn, { key, path, type }: MediaRef): Promise<Media[]> {
  const bytes = await patiently(rt, () => rt.blobs.get(key));
  return bytes ? [{ name: path, type, base64: encodeBase64(new Uint8Array(bytes).buffer) }] : [];
}
