import { SECOND } from "../util/duration.ts";
import { withSignal } from "../util/time.ts";
import type { Api, Draft } from "./api.ts";
import type { Endpoint } from "./endpoint.ts";
import { eventsOf } from "./events.ts";
import { abortFault, StatusError, toFault } from "./faults.ts";
import type { Fields } from "./json.ts";
import type { ModelFault, ModelRequest } from "./model.ts";

/** After this many requests in a row got no answer, a free request goes first. */
const MAX_UNANSWERED = 2;
const PROBE_TIMEOUT_MS = 10 * SECOND;

function request(
  { url, apiKey }: Endpoint,
  path: string,
  signal: AbortSignal,
  body?: Fields,
): Promise<Response> {
  const to = new URL(url);
  to.pathname = to.pathname.replace(/\/$/, "") + path;
  return fetch(to, {
    method: body ? "POST" : "GET",
    headers: {
      "content-type": "application/json",
      "user-agent": "belay-agents",
      ...(apiKey && { authorization: `Bearer ${apiKey}` }),
    },
    body: body && JSON.stringify(body),
    // A redirect would take the transcript, and on some runtimes the key, to another server.
    redirect: "manual",
    signal,
  });
}

/** A request that gets no answer is charged its worst case, so an outage must not be met with real ones. */
async function probe(endpoint: Endpoint, outer: AbortSignal): Promise<ModelFault | undefined> {
  try {
    await withSignal(
      PROBE_TIMEOUT_MS,
      async (signal) => (await request(endpoint, "/models", signal)).body?.cancel(),
      outer,
    );
    return undefined;
  } catch (error) {
    return { ...toFault(error, endpoint), mayBeBilled: false };
  }
}

export type Send = (
  body: Fields,
  request: Pick<ModelRequest, "signal" | "asKept">,
) => Promise<Draft | ModelFault>;

/** Returns a function that makes one streamed request and reads it to its end. */
export function createSender(api: Api, endpoint: Endpoint, stallTimeoutMs: number): Send {
  const stalled = `${endpoint.url.host} sent nothing for ${stallTimeoutMs / SECOND} s. If the model needs longer, raise its stallTimeout.`;
  let unanswered = 0;

  return async (body, { signal, asKept }) => {
    const down = unanswered >= MAX_UNANSWERED && (await probe(endpoint, signal));
    if (down) return down;
    if (signal.aborted) return abortFault(signal.reason, endpoint);

    const controller = new AbortController();
    const onAbort = (): void => controller.abort(signal.reason);
    let stallTimer: ReturnType<typeof setTimeout> | undefined;
    const onLife = (): void => {
      clearTimeout(stallTimer);
      stallTimer = setTimeout(() => controller.abort(stalled), stallTimeoutMs);
    };
    signal.addEventListener("abort", onAbort);
    onLife();
    try {
      const response = await request(endpoint, api.path, controller.signal, body).catch((error: unknown) => {
        unanswered++;
        throw error;
      });
      unanswered = 0;
      onLife();
      if (!response.ok)
        return toFault(new StatusError(response, await response.text().catch(() => "")), endpoint, asKept);
      return await api.read(eventsOf(response, onLife));
    } catch (error) {
      return controller.signal.aborted
        ? abortFault(controller.signal.reason, endpoint)
        : toFault(error, endpoint, asKept);
    } finally {
      clearTimeout(stallTimer);
      signal.removeEventListener("abort", onAbort);
    }
  };
}
