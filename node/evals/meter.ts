import { SetupError } from "../../src/definitions/setup-error.ts";
import type { Model, ModelFault, ModelRequest } from "../../src/model/model.ts";
import { SECOND } from "../../src/util/duration.ts";
import { byteLength } from "../../src/util/text.ts";
import { sleep } from "../../src/util/time.ts";
import { unfenced } from "./fence.ts";
import type { Tape } from "./tape.ts";

export const DEFAULT_MAX_USD = 5;
const RETRY_AFTER_MS = [SECOND, 4 * SECOND, 15 * SECOND];
/** For what a provider adds around a request. */
const FRAMING_TOKENS = 1000;

/** The money of a whole eval. Each model call reserves its worst case first. */
export class Meter {
  readonly maxUsd: number;
  spentUsd = 0;
  isEmpty = false;
  #heldUsd = 0;

  constructor(maxUsd: number) {
    this.maxUsd = maxUsd;
  }

  /** Waits while other calls hold what it needs. Resolves to false if it can never fit. */
  async reserve(usd: number): Promise<boolean> {
    while (!this.isEmpty && this.spentUsd + this.#heldUsd + usd > this.maxUsd) {
      if (this.spentUsd + usd > this.maxUsd) this.isEmpty = true;
      else await sleep(20);
    }
    if (!this.isEmpty) this.#heldUsd += usd;
    return !this.isEmpty;
  }

  settle(reserved: number, usd: number): void {
    this.#heldUsd -= reserved;
    this.spentUsd += usd;
  }
}

const lasting = (cause: string): ModelFault => ({ kind: "fault", cause, passing: false, mayBeBilled: false });

/** The model within an eval's ceiling. A fault of the provider says nothing of the agent, and voids the try. */
export function metered(
  model: Model,
  { meter, tape, onRequest }: { meter: Meter; tape: Tape; onRequest(request: ModelRequest): Promise<void> },
): Model {
  return {
    name: model.name,
    connect(env) {
      const client = model.connect(env);
      const cost = (input: number, output: number): number | null =>
        client.cost({ input, output, cachedInput: 0, cacheWrite: 0 }, Date.now());
      if (cost(1, 1) === null && Number.isFinite(meter.maxUsd)) {
        throw new SetupError(
          `The price of "${model.name}" is unknown, so the eval's cost can't be bounded. Give the model a price, or pass --max-usd none.`,
        );
      }
      async function once(request: ModelRequest): ReturnType<typeof client.complete> {
        const { instructions, messages, tools, maxOutputTokens } = request;
        const bytes = byteLength(JSON.stringify([instructions, messages, tools]));
        const most = cost(bytes + FRAMING_TOKENS, maxOutputTokens) ?? 0;
        if (!(await meter.reserve(most))) return lasting(`The eval reached its ceiling of $${meter.maxUsd}.`);
        const reply = await unfenced(() => client.complete(request));
        if (reply.kind === "fault") meter.settle(most, reply.mayBeBilled ? most : 0);
        else meter.settle(most, reply.usage ? (client.cost(reply.usage, Date.now()) ?? 0) : most);
        return reply;
      }
      return {
        contextWindow: client.contextWindow,
        pictureTokens: client.pictureTokens,
        // At today's prices: a model may have had none at the recording's time.
        cost: (usage) => client.cost(usage, Date.now()),
        async complete(request) {
          await onRequest(request);
          let reply = await once(request);
          for (const pause of RETRY_AFTER_MS) {
            if (reply.kind !== "fault" || !reply.passing || request.signal.aborted) break;
            await sleep(pause);
            reply = await once(request);
          }
          if (reply.kind !== "fault" || reply.overflow) return reply;
          tape.gaps.add(reply.cause);
          return { ...reply, passing: false };
        },
      };
    },
  };
}
