import { DAY, type Duration, duration, SECOND } from "../util/duration.ts";
import { parseRetryAfter } from "../util/retry-after.ts";
import { wholeError } from "../util/text.ts";

// Not `instanceof`, since a project can hold two copies of this package.
const BRAND = Symbol.for("belay.ToolError");
const DEFAULT_RETRY_MS = SECOND;
const MAX_RETRY_MS = 30 * DAY;

interface ToolErrorOptions extends ErrorOptions {
  /** A duration, or milliseconds. The run waits, and tries the same call again. */
  retryAfter?: Duration | number;
  /** Tells the operator too, as for an expired credential. The call is tried each hour by default. */
  needsPerson?: boolean;
}

/** Thrown by a tool to say "it certainly did not happen". The model gets the message and goes on. */
export class ToolError extends Error {
  override readonly name = "ToolError";
  readonly [BRAND] = true;
  readonly retryAfterMs: number | undefined;
  readonly needsPerson: boolean | undefined;

  constructor(message: string, options: ToolErrorOptions = {}) {
    super(message, options);
    const { needsPerson, retryAfter = needsPerson ? "1h" : undefined } = options;
    this.needsPerson = needsPerson;
    if (retryAfter === undefined) return;
    // Throwing over a bad value here would turn a certain failure into an unknown outcome.
    const ms = typeof retryAfter === "number" ? retryAfter : duration.safeParse(retryAfter).data;
    this.retryAfterMs = ms !== undefined && ms >= 0 ? Math.min(ms, MAX_RETRY_MS) : DEFAULT_RETRY_MS;
  }
}

export const isToolError = (error: unknown): error is ToolError => BRAND in Object(error);

/** The first try may still be running (409), or the service may have given up halfway (408, 499). */
const UNCERTAIN_CLIENT_ERRORS = [408, 409, 499];

interface HttpLike {
  status?: unknown;
  statusCode?: unknown;
  headers?: Headers | Record<string, string | undefined>;
  response?: HttpLike;
}

/**
 * A `classify` for errors that carry an HTTP status, and for a thrown `Response`. A 4xx did not happen
 * and a 429 is tried again; anything else stays unknown. Right only for a tool that makes one write.
 */
export function classifyHttp(error: unknown): ToolError | undefined {
  const own = Object(error) as HttpLike;
  const status = [own, own.response]
    .flatMap((part) => [part?.status, part?.statusCode])
    .find(Number.isInteger);
  if (typeof status !== "number" || status < 400 || status > 499) return undefined;
  if (UNCERTAIN_CLIENT_ERRORS.includes(status)) return undefined;
  const said = "message" in own ? wholeError(error) : "";
  const message = said.includes(String(status)) ? said : `HTTP ${status}${said && `: ${said}`}`;
  if (status !== 429) return new ToolError(message);
  const headers = own.headers ?? own.response?.headers;
  const header =
    typeof headers?.get === "function" ? headers.get("retry-after") : Object(headers)["retry-after"];
  return new ToolError(message, { retryAfter: parseRetryAfter(header?.toString()) ?? DEFAULT_RETRY_MS });
}
