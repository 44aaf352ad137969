import type { Prompt } from "../run/call-model.ts";
import type { EntryOf } from "../run/entries.ts";
import { payersOf, type Turn } from "../run/turn.ts";
import { limitsOf } from "./ask.ts";
import { formatUsd, fromNanos, toNanos } from "./money.ts";
import type { Purse } from "./purses.ts";

/** Below these, a reply is likely to be cut off. A run that can wait for tomorrow asks for more. */
const MIN_OUTPUT_TOKENS = { now: 256, ratherThanWait: 1024 };

export type Plan =
  | {
      fits: true;
      request: Pick<
        EntryOf<"model.requested">,
        "model" | "modelId" | "provider" | "purpose" | "usd" | "inputTokens" | "outputTokens" | "preamble"
      >;
    }
  | { fits: false; limit: "usd" | "perStep.usd" | "perDay.usd" | "shared" | "price"; reason: string };

/** Sizes the next model call so that even its worst case stays within every limit in money. */
export function planRequest(
  turn: Turn,
  { model, purpose, preamble, inputTokens, outputTokens }: Prompt,
  purses: readonly Purse[],
): Plan {
  const { rt, lease, agent, room } = turn;
  const { budget } = agent;
  const now = rt.now();
  const price = (output: number, cacheWrite: number): number | null =>
    model.client.cost({ input: inputTokens, cachedInput: 0, cacheWrite, output }, now);
  const request = {
    model: model.name,
    modelId: model.id,
    provider: model.client.provider,
    purpose,
    inputTokens,
    outputTokens: Math.min(outputTokens, budget.perStep.outputTokens),
    preamble,
  };

  const plainInput = price(0, 0);
  if (plainInput === null) {
    const strict = payersOf(turn).find((payer) => payer.budget.needsPrice);
    if (!strict) return { fits: true, request: { ...request, usd: null } };
    const reason = `The usd budget of "${strict.name}" can't be kept, since the price of "${model.name}" is unknown.`;
    return { fits: false, limit: "price", reason };
  }
  const input = Math.ceil(Math.max(plainInput, price(0, inputTokens) ?? 0) * 1e9);
  const perToken = (((price(1e6, 0) ?? 0) - plainInput) * 1e9) / 1e6;
  const tokensFor = (nanos: number): number =>
    nanos < input ? -1 : perToken > 0 ? Math.floor((nanos - input) / perToken) : Number.POSITIVE_INFINITY;

  const least = Math.min(request.outputTokens, MIN_OUTPUT_TOKENS.now);
  const left = toNanos(limitsOf(turn).usd) - (lease.state.used.nanos ?? 0);
  const limits = [
    ["usd", left],
    ["perStep.usd", budget.perStep.usd && toNanos(budget.perStep.usd)],
    ...purses.flatMap(({ day, limitNanos }) => (day ? [["perDay.usd", limitNanos] as const] : [])),
  ] as const;
  for (const [limit, nanos] of limits) {
    if (nanos === undefined) continue;
    if (tokensFor(nanos) < least) {
      const [needed, spare] = [input + least * perToken, Math.max(0, nanos)].map((each) =>
        formatUsd(fromNanos(each)),
      );
      return {
        fits: false,
        limit,
        reason: `The next model call could cost ${needed}, and budget.${limit} leaves ${spare}.`,
      };
    }
    request.outputTokens = Math.min(request.outputTokens, tokensFor(nanos));
  }
  // Half, so that one call that is lost, and so charged in full, can't take all that is left.
  request.outputTokens = Math.min(request.outputTokens, Math.max(least, Math.floor(tokensFor(left) / 2)));

  if (room) {
    if (tokensFor(room.nanos) < Math.min(request.outputTokens, MIN_OUTPUT_TOKENS.ratherThanWait)) {
      return { fits: false, limit: "shared", reason: "A shared budget is used up." };
    }
    request.outputTokens = Math.min(request.outputTokens, tokensFor(room.nanos));
  }
  return {
    fits: true,
    request: { ...request, usd: fromNanos(input + Math.round(request.outputTokens * perToken)) },
  };
}
