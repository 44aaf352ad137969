import { TryLater } from "../channels/channel.ts";
import { asFields, asText, isJsonObject } from "../model/json.ts";
import { SECOND } from "../util/duration.ts";
import { parseRetryAfter } from "../util/retry-after.ts";
import { shorten } from "../util/text.ts";
import { withTimeout } from "../util/time.ts";
import type { TelemetrySettings } from "./settings.ts";

const TIMEOUT_MS = 10 * SECOND;
/** OTLP forbids sending a request again after any other status. */
const RETRYABLE = [429, 502, 503, 504];
const MAX_PROBLEM_CHARS = 300;

/** Rejects if the request should be sent again. Resolves to a sentence if spans were refused for good. */
export function post({ url, headers }: TelemetrySettings, body: string): Promise<string | undefined> {
  return withTimeout(TIMEOUT_MS, async (signal) => {
    const response = await fetch(url, {
      method: "POST",
      headers: { "user-agent": "belay-agents", ...headers, "content-type": "application/json" },
      body,
      signal,
      // A redirect would carry the headers to wherever it points.
      redirect: "manual",
    });
    // The status has told already whether they were taken.
    const text = await response.text().catch(() => "");
    const reply = asFields(isJsonObject(text) && JSON.parse(text));
    if (response.ok) {
      const { rejectedSpans, errorMessage } = asFields(reply.partialSuccess);
      if (!(Number(rejectedSpans) > 0)) return undefined;
      return shorten(
        `The collector refused ${rejectedSpans} spans. ${asText(errorMessage)}`.trim(),
        MAX_PROBLEM_CHARS,
      );
    }
    const problem = shorten(
      `The collector answered ${response.status}. ${asText(reply.message)}`.trim(),
      MAX_PROBLEM_CHARS,
    );
    if (!RETRYABLE.includes(response.status)) return problem;
    throw new TryLater(problem, parseRetryAfter(response.headers.get("retry-after")) ?? 0);
  });
}
