import { APIError, OpenAI } from "openai";
import { Stream } from "openai/streaming";
import { DAY, SECOND } from "../util/duration.ts";
import type { Api, Draft } from "./api.ts";
import type { Endpoint } from "./endpoint.ts";
import { abortFault, NotAStreamError, toFault } from "./faults.ts";
import { asFields, type Fields } from "./json.ts";
import type { ModelFault } from "./model.ts";

/** The SDK's client, with everything that it would take from `process.env` overridden. */
class Client extends OpenAI {
  constructor({ url, apiKey }: Endpoint) {
    super({
      baseURL: url.href,
      // The SDK insists on a key. The header is removed below.
      apiKey: apiKey ?? "none",
      adminAPIKey: null,
      organization: null,
      project: null,
      webhookSecret: null,
      maxRetries: 0,
      logLevel: "off",
      // The stall timeout and the request's signal keep time.
      timeout: DAY,
      // A redirect would take the transcript, and on some runtimes the key, to another server.
      fetchOptions: { redirect: "manual" },
    });
    // Set late, as the constructor mixes OPENAI_CUSTOM_HEADERS into the option.
    this._options.defaultHeaders = apiKey ? {} : { authorization: null };
  }
}

/** After this many requests in a row got no answer, a free request goes first. */
const MAX_UNANSWERED = 2;
const PROBE_TIMEOUT_MS = 10 * SECOND;

const isAnswer = (error: unknown): boolean => error instanceof APIError && error.status !== undefined;

/** A request that gets no answer is charged its worst case, so an outage must not be met with real ones. */
async function probe(
  client: Client,
  endpoint: Endpoint,
  signal: AbortSignal,
): Promise<ModelFault | undefined> {
  try {
    const response = await client.get("/models", { signal, timeout: PROBE_TIMEOUT_MS }).asResponse();
    await response.body?.cancel();
    return undefined;
  } catch (error) {
    return isAnswer(error) ? undefined : { ...toFault(error, endpoint), mayBeBilled: false };
  }
}

export type Send = (body: Fields, signal: AbortSignal) => Promise<Draft | ModelFault>;

/** Returns a function that makes one streamed request and reads it to its end. */
export function createSender(api: Api, endpoint: Endpoint, stallTimeoutMs: number): Send {
  const client = new Client(endpoint);
  const stalled = `${endpoint.url.host} sent nothing for ${stallTimeoutMs / SECOND} s. If the model needs longer, raise its stallTimeout.`;

  let unanswered = 0;

  return async (body, signal) => {
    const down = unanswered >= MAX_UNANSWERED && (await probe(client, endpoint, signal));
    if (down) return down;

    // Apart from the controller, which the SDK also aborts when a stream fails.
    let interruption: ModelFault | undefined;
    const controller = new AbortController();
    const interrupt = (reason: unknown) => {
      interruption ??= abortFault(reason, endpoint);
      controller.abort();
    };
    const onAbort = () => interrupt(signal.reason);
    let stallTimer: ReturnType<typeof setTimeout> | undefined;
    const onLife = () => {
      clearTimeout(stallTimer);
      stallTimer = setTimeout(interrupt, stallTimeoutMs, stalled);
    };

    if (signal.aborted) return abortFault(signal.reason, endpoint);
    signal.addEventListener("abort", onAbort);
    onLife();
    try {
      const response = await client
        .post(api.path, { body, signal: controller.signal })
        .asResponse()
        .catch((error: unknown) => {
          unanswered = isAnswer(error) ? 0 : unanswered + 1;
          throw error;
        });
      unanswered = 0;
      onLife();
      const events = Stream.fromSSEResponse(watched(response, onLife), controller, client);
      const draft = await api.read(requireStream(events, response));
      // The SDK ends an aborted stream as if it were complete.
      return interruption ?? draft;
    } catch (error) {
      return interruption ?? toFault(error, endpoint);
    } finally {
      clearTimeout(stallTimer);
      signal.removeEventListener("abort", onAbort);
    }
  };
}

/** Watches bytes and not events, since the SDK hides the comments that servers send while they work. */
function watched(response: Response, onBytes: () => void): Response {
  const reader = response.body?.getReader();
  const body = new ReadableStream<Uint8Array>(
    {
      async pull(stream) {
        const bytes = (await reader?.read())?.value;
        if (!bytes) return stream.close();
        onBytes();
        stream.enqueue(bytes);
      },
      cancel: (reason) => reader?.cancel(reason),
    },
    { highWaterMark: 0 },
  );
  return new Response(body);
}

/** Judges by the events first, since a few servers stream them under another content type. */
async function* requireStream(events: AsyncIterable<unknown>, response: Response): AsyncIterable<Fields> {
  const type = response.headers.get("content-type") ?? "no content type";
  let isStream = /^text\/event-stream/i.test(type);
  for await (const event of events) {
    isStream = true;
    yield asFields(event);
  }
  if (!isStream) throw new NotAStreamError(type);
}
