import type { Redact } from "../util/cut.ts";
import { parseRetryAfter } from "../util/retry-after.ts";
import { shorten } from "../util/text.ts";
import type { Endpoint } from "./endpoint.ts";
import { asFields, asText, isFields, isJsonObject } from "./json.ts";
import type { ModelFault } from "./model.ts";

const MAX_QUOTE_LENGTH = 400;
const MAX_CAUSE_DEPTH = 5;

export const UNFINISHED_STREAM = "The stream ended before the reply was finished.";

/** A stream that began well went wrong. `reported` is the server's error object, or a sentence. */
export class StreamError extends Error {
  readonly reported: unknown;

  constructor(reported: unknown) {
    super("The model's stream failed.");
    this.reported = reported;
  }
}

/** The server turned the request down. `reported` is its error object, or else its body. */
export class StatusError extends Error {
  readonly status: number;
  readonly headers: Headers;
  readonly reported: unknown;

  constructor({ status, headers }: Response, body: string) {
    const json: unknown = isJsonObject(body) ? JSON.parse(body) : undefined;
    const reported = asFields(json).error ?? json ?? body;
    super(`${status} ${messageOf(reported) || body || "with no body"}`);
    this.status = status;
    this.headers = headers;
    this.reported = reported;
  }
}

/** The server answered with success, but not with events. Its message is the content type. */
export class NotAStreamError extends Error {}

/** What a server said went wrong. */
interface Complaint {
  status: number | undefined;
  /** The error's `type` and `code`. */
  labels: string;
  message: string;
}

interface Diagnosis {
  passing: boolean;
  advice: string;
  overflow?: true;
}

const passes = (advice: string): Diagnosis => ({ passing: true, advice });
const lasts = (advice: string): Diagnosis => ({ passing: false, advice });

const OVERFLOW_ADVICE =
  "The conversation is too long for the model. Set its contextWindow, use a model with a larger one, or send less.";

export function overflowFault(tokens: number, contextWindow: number): ModelFault {
  const cause = `${OVERFLOW_ADVICE} It has about ${tokens} tokens or more, and contextWindow is ${contextWindow}.`;
  return { kind: "fault", cause, passing: false, mayBeBilled: false, overflow: true };
}

export function settingsFault(problems: string): ModelFault {
  const cause = `The request's settings are wrong. ${problems}`;
  return { kind: "fault", cause, passing: false, mayBeBilled: false };
}

export function abortFault(reason: unknown, endpoint: Endpoint): ModelFault {
  const cause = quote(messageOf(reason), endpoint) || "The request was aborted.";
  return { kind: "fault", cause, passing: true, mayBeBilled: true };
}

export function toFault(error: unknown, endpoint: Endpoint, redact?: Redact): ModelFault {
  const fault = ({ advice, ...verdict }: Diagnosis, detail: string, mayBeBilled: boolean): ModelFault => {
    const cause = `${advice} (${endpoint.url.host}: ${quote(detail, endpoint, redact)})`;
    return { kind: "fault", cause, ...verdict, mayBeBilled };
  };

  if (error instanceof NotAStreamError) {
    const advice = "The server's answer is not an event stream. Check the base URL; most end in /v1.";
    return fault(lasts(advice), error.message, true);
  }
  if (error instanceof StatusError) {
    const complaint = { ...readComplaint(error.reported), status: error.status, message: error.message };
    const diagnosis = diagnose(complaint, endpoint);
    const retryAfterMs = diagnosis.passing ? readRetryAfter(error.headers) : undefined;
    return { ...fault(diagnosis, error.message, false), ...(retryAfterMs !== undefined && { retryAfterMs }) };
  }
  if (error instanceof StreamError) {
    const complaint = readComplaint(error.reported);
    return fault(diagnose(complaint, endpoint), complaint.message, true);
  }
  const chain = causeChain(error);
  const detail = chain.map(messageOf).findLast(Boolean) ?? "no detail";
  return chain.some(isFailureToConnect)
    ? fault(passes("The model's server could not be reached."), detail, false)
    : fault(passes("The connection to the model's server failed."), detail, true);
}

function readComplaint(reported: unknown): Complaint {
  const { type, code } = asFields(reported);
  return {
    // Inside a stream, OpenRouter and vLLM give the HTTP status as the code.
    status: /^[45]\d\d$/.test(String(code)) ? Number(code) : undefined,
    labels: `${asText(type)} ${asText(code)}`,
    message: messageOf(reported) || JSON.stringify(reported),
  };
}

function diagnose({ status, labels, message }: Complaint, { apiKey }: Endpoint): Diagnosis {
  // By label, since Gemini words a passing rate limit as "exceeded your current quota".
  if (status === 402 || /insufficient_quota|credit_balance|(spend|usage)_limit|billing/.test(labels)) {
    return lasts("The account's quota or spend limit is used up. Add credit or raise the limit.");
  }
  if (status === 429 || /rate_limit|slow_down/.test(labels)) {
    return status === 413 || /^(429 )?request too large/i.test(message)
      ? lasts("One request is larger than the account's rate limit. Raise the limit or send less.")
      : passes("The model's rate limit was reached.");
  }
  if (status === 401 || /invalid_api_key|authentication_error/.test(labels)) {
    return apiKey
      ? lasts("The API key was refused. Check OPENAI_API_KEY or the model's apiKey.")
      : lasts("The server wants an API key. Set the model's apiKey, or OPENAI_API_KEY for OPENAI_BASE_URL.");
  }
  if (status === 413 || /context_(length|size)/.test(labels) || OVERFLOW_MESSAGE.test(message)) {
    return { ...lasts(OVERFLOW_ADVICE), overflow: true };
  }
  if (status === 404 || /model_not_found/.test(labels)) {
    return lasts("The model was not found. Check its name, the base URL and the api option.");
  }
  if (/content_filter|policy/.test(labels)) {
    return lasts("The provider's content filter refused the request. Review the run's input.");
  }
  if (status === 403) return lasts("Access was denied. Check that the API key may use this model.");
  if (status !== undefined && status < 400) {
    return lasts("The server redirected the request. Set the base URL to the final address.");
  }
  const passing = status === undefined ? !/invalid|mismatch/.test(labels) : isPassingStatus(status);
  return passing
    ? passes("The model's server failed.")
    : lasts("The server refused the request. Check the model's options and the agent's tools.");
}

const OVERFLOW_MESSAGE =
  /maximum context length|exceeds? the .*context (window|size|length)|(prompt|input) is too long|input tokens? .*exceed|maximum prompt length|reduce the length of the messages/i;

const isPassingStatus = (status: number): boolean => status === 408 || status === 409 || status >= 500;

function readRetryAfter(headers: Headers | undefined): number | undefined {
  const ms = Number.parseFloat(headers?.get("retry-after-ms") ?? "");
  return Number.isFinite(ms) && ms >= 0 ? ms : parseRetryAfter(headers?.get("retry-after"));
}

function causeChain(error: unknown): unknown[] {
  const chain = [];
  for (let link = error; link && chain.length < MAX_CAUSE_DEPTH; link = asFields(link).cause)
    chain.push(link);
  return chain;
}

/** Only Node tells these apart. Elsewhere, any network failure counts as maybe billed. */
function isFailureToConnect(error: unknown): boolean {
  const { syscall, code, errors } = asFields(error);
  // A host with several addresses gives one error for each.
  if (Array.isArray(errors)) return errors.length > 0 && errors.every(isFailureToConnect);
  if (syscall === "connect" || syscall === "getaddrinfo") return true;
  return /^UND_ERR_CONNECT_TIMEOUT$|CERT|^UNABLE_TO_VERIFY|^ERR_SSL_WRONG_VERSION/.test(asText(code));
}

function messageOf(value: unknown): string {
  return isFields(value) ? asText(value.message) || asText(value.code) : asText(value);
}

/** Providers echo the key, whole or masked. It is removed first, so that the cut can't split it. */
function quote(text: string, { apiKey }: Endpoint, redact?: Redact): string {
  const whole = apiKey ? text.replaceAll(apiKey, "[key]") : text;
  const safe = shorten(whole, 2 * MAX_QUOTE_LENGTH, redact)
    .replace(/\bsk-[\w*-]{8,}|[\w-]*\*{3,}[\w-]*/g, "[key]")
    .replace(/\s+/g, " ")
    .trim();
  return shorten(safe, MAX_QUOTE_LENGTH, redact);
}
