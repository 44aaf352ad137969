// A stand-in for OpenAI's server, with scripted replies. It speaks streamed Chat Completions and
// Responses over real HTTP, and refuses the requests that the real one is documented to refuse.
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { chatEvents, type Issued, responsesEvents, withinCap } from "./model-server-events.ts";
import { Refusal, readRequest } from "./model-server-rules.ts";

// biome-ignore lint/suspicious/noExplicitAny: tests reach freely into the JSON that was sent
export type Json = any;

export interface ScriptRequest {
  api: "chat" | "responses";
  body: Json;
  headers: IncomingHttpHeaders;
  /** 1 + the number of assistant turns so far. */
  turn: number;
  /** The tool results so far. */
  results: string[];
  instructions: string;
  /** The transcript without the instructions, in one shape for both APIs. */
  messages: SeenMessage[];
  /** The cap in the field that this model honours. */
  maxOutputTokens: number;
}

export interface SeenMessage {
  role: "user" | "assistant" | "tool";
  text: string;
  calls?: { id: string; name: string; arguments: string }[];
  callId?: string;
  media?: { type: string; base64: string; name?: string }[];
}

export interface Scripted {
  text?: string;
  /** `extra` holds opaque fields, here and on the message, that must come back unchanged. */
  calls?: { name: string; input?: unknown; arguments?: string; id?: string; extra?: object }[];
  extra?: object;
  refusal?: string;
  /** By default, a token is four characters. Output over the cap is cut off. `null` reports none. */
  usage?: { input?: number; cachedInput?: number; cacheWrite?: number; output?: number } | null;
  finish?: "stop" | "tool_calls" | "length" | "content_filter";
  /** Characters in each delta. By default a text comes whole. */
  deltaSize?: number;

  /** An HTTP error. Without a status, `error` comes inside the stream, in place of the finish. */
  status?: number;
  error?: Json;
  headers?: Record<string, string>;
  /** Goes silent before the finish, or before the headers. */
  stall?: boolean | "headers";
  /** Drops the connection before the finish, or ends the stream there in good order. */
  broken?: boolean | "quietly";

  /** In place of a generated reply: these events, or these writes to the body. */
  events?: Json[];
  writes?: (string | Uint8Array)[];
  /** The pause before each of `writes`. */
  pauseMs?: number;
}

export type Script = (request: ScriptRequest) => Scripted | Promise<Scripted>;

const API_AT_PATH: Record<string, ScriptRequest["api"]> = {
  "/v1/chat/completions": "chat",
  "/v1/responses": "responses",
};

/** With `keyless`, it takes any key or none, as a local server does. */
export async function startModelServer(script: Script, { keyless = false } = {}) {
  const apiKey = `stand-in-${crypto.randomUUID()}`;
  /** The requests that reached the script. */
  const requests: ScriptRequest[] = [];
  const issued: Issued = new Map();

  const server = createServer(async (incoming, response) => {
    try {
      const body = await json(incoming);
      const api = API_AT_PATH[incoming.url ?? ""];
      if (!api || incoming.method !== "POST") throw new Refusal(`Invalid URL (${incoming.url})`, 404);
      const { headers } = incoming;
      if (!keyless && headers.authorization !== `Bearer ${apiKey}`) {
        const given = headers.authorization?.replace("Bearer ", "") ?? "";
        throw new Refusal(`Incorrect API key provided: ${given}.`, 401, "invalid_api_key");
      }
      const request = { api, body, headers, ...readRequest(api, body, issued) };
      requests.push(request);
      await answer(response, await script(request), request, issued);
    } catch (error) {
      // A script that throws gets a 400, so that its test fails at once and is not retried.
      const { status, message, code } = error instanceof Refusal ? error : new Refusal(`Stand-in: ${error}`);
      sendError(response, { status, error: { message, code, type: "invalid_request_error" } });
    }
  });
  // An idle connection that closed just as a client reused it would be an unscripted fault.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;

  return {
    url,
    apiKey,
    env: { OPENAI_BASE_URL: url, OPENAI_API_KEY: apiKey },
    requests,
    async stop() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}

function sendError(response: ServerResponse, { status = 500, error = "Scripted error.", headers }: Scripted) {
  if (!response.headersSent) response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(JSON.stringify({ error: typeof error === "string" ? { message: error } : error }));
}

export function toEventStream(api: ScriptRequest["api"], events: Json[]): string {
  const frame = (event: Json) =>
    `${api === "responses" ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;
  return events.map(frame).join("");
}

async function answer(response: ServerResponse, reply: Scripted, request: ScriptRequest, issued: Issued) {
  if (reply.status) return sendError(response, reply);
  if (reply.stall === "headers") return;
  response.writeHead(200, { "content-type": "text/event-stream; charset=utf-8", ...reply.headers });

  const { api } = request;
  let rest = "";
  if (reply.writes) {
    for (const piece of reply.writes) {
      if (reply.pauseMs) await sleep(reply.pauseMs);
      await new Promise((resolve) => response.write(piece, resolve));
    }
  } else {
    const generate = api === "chat" ? chatEvents : responsesEvents;
    const { content, ending } = reply.events
      ? { content: reply.events, ending: [] }
      : generate(withinCap(reply, request), request, issued);
    rest = toEventStream(api, content);
    if (reply.error) {
      const error = typeof reply.error === "string" ? { message: reply.error } : reply.error;
      const failed = { type: "response.failed", response: { status: "failed", error } };
      rest += toEventStream(api, [api === "chat" ? { error } : failed]);
    } else if (!reply.stall && !reply.broken) {
      rest += toEventStream(api, ending) + (api === "chat" ? "data: [DONE]\n\n" : "");
    }
  }

  if (reply.stall) response.write(rest);
  else if (reply.broken === true) response.write(rest, () => response.destroy());
  else response.end(rest);
}
