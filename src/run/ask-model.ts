import { afterModelHooks } from "../capabilities/hooks.ts";
import { instructionsOf, kitOf } from "../capabilities/kit.ts";
import { compact } from "../context/compact.ts";
import { cutFor } from "../context/cut.ts";
import { sizeOfRequest } from "../context/size.ts";
import { transcriptFor } from "../context/transcript.ts";
import { knownWindowOf, modelOf, windowOf } from "../context/window.ts";
import { shortDigest } from "../util/hash.ts";
import { byteLength } from "../util/text.ts";
import { callModel } from "./call-model.ts";
import { fail, LOOK, type Move, type Turn } from "./turn.ts";

const MIN_OUTPUT_TOKENS = 256;

/** Takes one turn with the model, after making room for it if that is needed. */
export async function askModel(turn: Turn): Promise<Move> {
  const { agent, state } = turn;
  const model = modelOf(turn);
  const instructions = await instructionsOf(turn);
  const kit = kitOf(turn);
  const digest = shortDigest([instructions, kit.digest]);
  const size = sizeOfRequest(state, model, { digest, bytes: byteLength(instructions) + kit.bytes });

  if (!state.justCompacted) {
    const cut = cutFor(state, windowOf(turn, model), size);
    if (cut !== undefined) return compact(turn, model, cut);
    if (state.overflows > 0 && model !== agent.models.fallback)
      return fail(`Nothing is left to compact. ${state.outage?.cause}`);
  }

  // Some servers refuse a request whose input and cap together pass the window.
  const room = (knownWindowOf(turn, model) ?? Number.POSITIVE_INFINITY) - size.likely;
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
