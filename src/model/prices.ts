import { calcPrice, type PriceCalculation } from "@pydantic/genai-prices";
import type { ModelClient, TokenUsage } from "./model.ts";
import type { Price } from "./options.ts";

const TOKENS_PER_PRICE = 1_000_000;

export function pricing(model: string, url: URL, price: Price | undefined): ModelClient["cost"] {
  // Finding the provider takes ten times as long as the sum, and a turn asks for four prices.
  const providerId = price ? undefined : providerOf(model, url);
  return (reported, at) => {
    const usage = consistent(reported);
    if (!usage) return null;
    if (price) return costAtPrice(usage, price);
    return providerId ? costInTable(usage, at, model, providerId) : null;
  };
}

export function windowInTable(model: string, url: URL): number | undefined {
  const find = (providerApiUrl?: string) => calcPrice({}, model, { providerApiUrl })?.model.context_window;
  return find(url.href) ?? find() ?? undefined;
}

/** Keeps the parts of the input within it. Cache writes come first, as they cost the most. */
function consistent(usage: TokenUsage): TokenUsage | undefined {
  if (!Number.isFinite(usage.input) || !Number.isFinite(usage.output)) return undefined;
  const within = (count: number, most: number) => Math.min(Math.max(count || 0, 0), most);
  const input = Math.max(usage.input, 0);
  const cacheWrite = within(usage.cacheWrite, input);
  const cachedInput = within(usage.cachedInput, input - cacheWrite);
  return { input, cacheWrite, cachedInput, output: Math.max(usage.output, 0) };
}

function costAtPrice({ input, cachedInput, output }: TokenUsage, price: Price): number {
  const inputCost = (input - cachedInput) * price.input + cachedInput * (price.cachedInput ?? price.input);
  return (inputCost + output * price.output) / TOKENS_PER_PRICE;
}

function costInTable(usage: TokenUsage, at: number, model: string, providerId: string): number | null {
  const tokens = {
    input_tokens: usage.input,
    cache_read_tokens: usage.cachedInput,
    cache_write_tokens: usage.cacheWrite,
    output_tokens: usage.output,
  };
  const found = calcPrice(tokens, model, { providerId, timestamp: new Date(at) });
  return isPriced(found) ? found.total_price : null;
}

/** The one at that address, or else the model's maker. */
function providerOf(model: string, url: URL): string | undefined {
  return [url.href, undefined]
    .map((providerApiUrl) => calcPrice({}, model, { providerApiUrl }))
    .find(isPriced)?.provider.id;
}

/** The table lists some models with no token prices, and would work those out as free. */
const isPriced = (found: PriceCalculation | null): found is PriceCalculation =>
  found?.model_price.input_mtok !== undefined && found.model_price.output_mtok !== undefined;
