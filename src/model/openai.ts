import { chat } from "./chat.ts";
import { resolveEndpoint } from "./endpoint.ts";
import { overflowFault } from "./faults.ts";
import type { Model } from "./model.ts";
import { checkOptions, type OpenAIOptions } from "./options.ts";
import { pricing } from "./prices.ts";
import { toReply } from "./reply.ts";
import { fewestInputTokens, requestBody } from "./request.ts";
import { responses } from "./responses.ts";
import { createSender } from "./transport.ts";

export type { OpenAIOptions };

const APIS = { chat, responses };

/**
 * A model at OpenAI, or at any server that speaks its API.
 *
 * @example
 * openai("gpt-5.5", { settings: { reasoning: { effort: "low" } } });
 * openai("qwen3", { baseURL: "http://localhost:11434/v1", price: { input: 0, output: 0 } });
 */
export function openai(name: string, options: OpenAIOptions = {}): Model {
  const checked = checkOptions(name, options);
  const { contextWindow, price, settings, stallTimeout } = checked;
  return {
    name,
    connect(env) {
      const endpoint = resolveEndpoint(name, checked, env);
      const api = APIS[checked.api ?? (endpoint.provider === "openai" ? "responses" : "chat")];
      const target = { model: name, provider: endpoint.provider, settings };
      const send = createSender(api, endpoint, stallTimeout);
      return {
        cost: pricing(name, endpoint.url, price),
        async complete(request) {
          // Ollama would drop the oldest messages and answer as if it had read them.
          if (contextWindow) {
            const tokens = fewestInputTokens(request);
            if (tokens > contextWindow) return overflowFault(tokens, contextWindow);
          }
          const outcome = await send(requestBody(api, request, target), request.signal);
          return "kind" in outcome ? outcome : toReply(outcome, api.name, request);
        },
      };
    },
  };
}
