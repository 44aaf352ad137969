import { listProblems } from "../definitions/check.ts";
import { chat } from "./chat.ts";
import { resolveEndpoint } from "./endpoint.ts";
import { overflowFault, settingsFault } from "./faults.ts";
import type { Model } from "./model.ts";
import { checkOptions, modelSettings, type OpenAIOptions } from "./options.ts";
import { pricing, windowInTable } from "./prices.ts";
import { toReply } from "./reply.ts";
import { fewestInputTokens, requestBody } from "./request.ts";
import { responses } from "./responses.ts";
import { createSender } from "./transport.ts";

export type { OpenAIOptions };

const APIS = { chat, responses };
const PROVIDER_NAMES = { openai: "openai", azure: "azure.ai.openai", mistral: "mistral_ai" };
/** It bills 2,833 tokens for a picture and 5,667 for each of up to eight tiles. */
const COSTLY_PICTURES = { model: /gpt-4o-mini/i, tokens: 52_000 };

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
      const send = createSender(api, endpoint, stallTimeout);
      return {
        provider: endpoint.provider === "other" ? endpoint.url.hostname : PROVIDER_NAMES[endpoint.provider],
        contextWindow: contextWindow ?? windowInTable(name, endpoint.url),
        pictureTokens: COSTLY_PICTURES.model.test(name) ? COSTLY_PICTURES.tokens : undefined,
        cost: pricing(name, endpoint.url, price),
        async complete(request) {
          // Ollama would drop the oldest messages and answer as if it had read them.
          if (contextWindow) {
            const tokens = fewestInputTokens(request);
            if (tokens > contextWindow) return overflowFault(tokens, contextWindow);
          }
          const more = modelSettings.safeParse(request.settings ?? {});
          if (!more.success) return settingsFault(listProblems(more.error));
          const target = {
            model: name,
            provider: endpoint.provider,
            settings: { ...settings, ...more.data },
          };
          const outcome = await send(requestBody(api, request, target), request);
          return "kind" in outcome ? outcome : toReply(outcome, api.name, request);
        },
      };
    },
  };
}
