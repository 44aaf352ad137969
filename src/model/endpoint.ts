import { type Env, SetupError } from "../definitions/setup-error.ts";
import type { CheckedOptions } from "./options.ts";

/** Where a model's requests go, and with which key. */
export interface Endpoint {
  url: URL;
  apiKey: string | undefined;
  provider: "openai" | "azure" | "mistral" | "other";
}

const OPENAI_URL = "https://api.openai.com/v1";
const OPENAI_ORIGIN = /^https:\/\/([a-z]+\.)?api\.openai\.com$/;
const AZURE_HOST = /\.((openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)|azure-api\.net)$/;

export function resolveEndpoint(name: string, options: CheckedOptions, env: Env): Endpoint {
  const wrong = (problem: string) => new SetupError(`Model "${name}": ${problem}`);

  const envURL = parseURL(env.OPENAI_BASE_URL?.trim() || OPENAI_URL);
  const url = options.baseURL === undefined ? envURL : parseURL(options.baseURL);
  if (!url) {
    const source = options.baseURL === undefined ? "OPENAI_BASE_URL" : "baseURL";
    throw wrong(
      `${source} must be an http or https URL with no user or password, such as "http://localhost:11434/v1".`,
    );
  }
  const provider = providerAt(url);

  const ownsEnvKey = provider === "openai" || url.href === envURL?.href;
  const envKey = ownsEnvKey ? env.OPENAI_API_KEY : undefined;
  const apiKey = ("apiKey" in options ? options.apiKey : envKey)?.trim() || undefined;
  if (!apiKey && "apiKey" in options) {
    throw wrong("apiKey is undefined or empty. Set the variable that it comes from, or remove the option.");
  }
  if (!apiKey && provider === "openai") {
    throw wrong("OpenAI needs a key. Set OPENAI_API_KEY, or set OPENAI_BASE_URL to use another server.");
  }
  if (apiKey && /[^ -~]/.test(apiKey)) {
    throw wrong("the API key holds a line break or another character that no key has. Copy it again.");
  }
  return { url, apiKey, provider };
}

function parseURL(text: string): URL | undefined {
  if (!URL.canParse(text)) return undefined;
  const url = new URL(text);
  url.pathname = url.pathname.replace(/\/+$/, "");
  return /^https?:$/.test(url.protocol) && !url.username && !url.password ? url : undefined;
}

function providerAt(url: URL): Endpoint["provider"] {
  if (OPENAI_ORIGIN.test(url.origin)) return "openai";
  if (url.hostname.endsWith(".mistral.ai")) return "mistral";
  return AZURE_HOST.test(url.hostname) ? "azure" : "other";
}
