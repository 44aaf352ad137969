import { z } from "zod";
import { SetupError } from "../definitions/setup-error.ts";
import { type Duration, duration, HOUR, MINUTE } from "../util/duration.ts";

export interface OpenAIOptions {
  /** Such as "http://localhost:11434/v1". Defaults to OPENAI_BASE_URL, then to OpenAI. */
  baseURL?: string;
  /** Defaults to OPENAI_API_KEY, but only at OpenAI and at OPENAI_BASE_URL. */
  apiKey?: string;
  /** Defaults to "responses" at OpenAI and to "chat" elsewhere. */
  api?: "responses" | "chat";
  /** Defaults to the model's entry in a bundled table. */
  price?: Price;
  /** In tokens. The transcript is compacted near it. Defaults to the model's entry in a bundled table. */
  contextWindow?: number;
  /** How long the server may send nothing at all. Defaults to "2m". */
  stallTimeout?: Duration;
  /** More fields for the request's body, such as `temperature` or `reasoning`. */
  settings?: Record<string, unknown>;
}

/** USD a million tokens. */
export interface Price {
  input: number;
  cachedInput?: number;
  output: number;
}

/** Long enough for a reasoning model that thinks in silence. */
const DEFAULT_STALL_TIMEOUT_MS = 2 * MINUTE;

const RESERVED_SETTINGS: Record<string, string[]> = {
  "the output cap comes from the agent's budget.perStep.outputTokens": [
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "max_new_tokens",
    "n_predict",
  ],
  "the model is the first argument of openai()": ["model", "models"],
  "tools come from the agent's tools": ["tools", "functions", "function_call"],
  "the prompt comes from the agent's instructions and the run's journal": [
    "messages",
    "input",
    "instructions",
    "prompt",
    "previous_response_id",
    "conversation",
    "context_management",
    "truncation",
    "store",
    "include",
  ],
  "every reply is streamed, with its usage": ["stream", "stream_options", "background"],
  "it adds charges that a budget can't reserve": [
    "n",
    "best_of",
    "audio",
    "modalities",
    "prediction",
    "plugins",
    "web_search_options",
  ],
};

export const modelSettings = z.record(z.string(), z.json().optional()).superRefine((fields, issues) => {
  const refuse = (key: string, reason: string) =>
    issues.addIssue({ code: "custom", path: [key], message: `Remove it: ${reason}.` });
  for (const [reason, keys] of Object.entries(RESERVED_SETTINGS)) {
    for (const key of keys) if (key in fields) refuse(key, reason);
  }
  const tier = fields.service_tier ?? "default";
  if (tier !== "default" && tier !== "auto") {
    refuse("service_tier", "it changes the price, so budgets would be wrong");
  }
});

/** An object that answers an unknown key, or a value of another type, with the keys it takes. */
function only<Shape extends z.ZodRawShape>(shape: Shape) {
  const fix = `Write an object with these keys only: ${Object.keys(shape).join(", ")}.`;
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys" ? `Unknown: ${issue.keys.join(", ")}. ${fix}` : fix,
  });
}

const usd = z.number("Write USD a million tokens, as a number from 0 up.").nonnegative();

const options = only({
  baseURL: z.string('Write a string, such as "http://localhost:11434/v1".').optional(),
  apiKey: z.string("Write the key as a string.").optional(),
  api: z.enum(["responses", "chat"], 'Write "responses" or "chat".').optional(),
  price: only({ input: usd, cachedInput: usd.optional(), output: usd }).optional(),
  contextWindow: z.int("Write a whole number of tokens above 0.").positive().optional(),
  stallTimeout: duration.refine((ms) => ms <= HOUR, 'Write "1h" or less.').default(DEFAULT_STALL_TIMEOUT_MS),
  settings: modelSettings.default({}),
});

export type CheckedOptions = z.output<typeof options>;

export function checkOptions(name: string, given: OpenAIOptions): CheckedOptions {
  if (typeof name !== "string" || !name.trim()) {
    throw new SetupError('openai() needs a model\'s name first, such as openai("gpt-5.5").');
  }
  const result = options.safeParse(given);
  if (result.success) return result.data;
  const problems = result.error.issues.map(
    ({ path, message }) => `${path.join(".") || "options"}: ${message}`,
  );
  throw new SetupError(`openai("${name}") has wrong options. ${problems.join(" ")}`);
}
