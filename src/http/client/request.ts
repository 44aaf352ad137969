import type { z } from "zod";
import type { API } from "../api/index.ts";
import type { Route } from "../route.ts";

type Routes = typeof API;
/** A method and a path under /v1, such as "GET /runs/:id". */
export type Address = keyof Routes;

type Params<Path> = Path extends `${string}:${infer Name}/${infer Rest}`
  ? Record<Name, string> & Params<Rest>
  : Path extends `${string}:${infer Name}{${string}`
    ? Record<Name, string>
    : Path extends `${string}:${infer Name}`
      ? Record<Name, string>
      : unknown;

type Part<Name extends string, Schema extends z.ZodType> = Schema extends z.ZodUndefined
  ? unknown
  : object extends z.input<Schema>
    ? { [Key in Name]?: z.input<Schema> }
    : { [Key in Name]: z.input<Schema> };

export type RequestOf<At extends Address> =
  Routes[At] extends Route<infer Query, infer Body, infer _Reply>
    ? Params<At> &
        Part<"query", Query> &
        Part<"body", Body> & { headers?: Record<string, string>; signal?: AbortSignal }
    : never;

/** A route that answers with anything but JSON gives its `Response`. */
export type ReplyOf<At extends Address> =
  Routes[At] extends Route<infer _Query, infer _Body, infer Reply>
    ? z.ZodType extends Reply
      ? Response
      : z.output<Reply>
    : never;

export type Client = <At extends Address>(
  address: At,
  ...request: object extends RequestOf<At> ? [RequestOf<At>?] : [RequestOf<At>]
) => Promise<ReplyOf<At>>;

export interface ClientOptions {
  /** The app's address, without /v1. */
  url: string;
  token?: string;
  headers?: Record<string, string>;
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

/** The app has refused a request, or failed on it. */
export class ApiError extends Error {
  override readonly name = "ApiError";
  readonly status: number;
  readonly code: string;

  constructor(status: number, code: string, message: string) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

interface Given {
  query?: Record<string, unknown>;
  body?: unknown;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  [param: string]: unknown;
}

/** A URL drops such a part, and would then name another route. */
function encodePart(name: string, part: string): string {
  if (/^\.{0,2}$/.test(part)) throw new ApiError(400, "invalid_request", `${name}: it can't be "${part}".`);
  return encodeURIComponent(part);
}

/** `await belay("GET /runs/:id", { id })`, with the types of the route's own schemas. */
export function createClient({ url, token, headers: always, fetch: send = fetch }: ClientOptions): Client {
  async function call(
    address: string,
    { query = {}, body, headers, signal, ...params }: Given = {},
  ): Promise<unknown> {
    const [method, pattern = ""] = address.split(" ");
    const path = pattern.replace(/:(\w+)(\{.*\})?/g, (_, name: string, spansParts: unknown) => {
      const value = String(params[name] ?? "");
      return (spansParts ? value.split("/") : [value]).map((part) => encodePart(name, part)).join("/");
    });
    const search = new URLSearchParams(
      Object.entries(query).flatMap(([key, value]) => (value === undefined ? [] : [[key, String(value)]])),
    );
    const response = await send(
      `${url.replace(/\/+$/, "")}/v1${path}${search.size > 0 ? `?${search}` : ""}`,
      {
        method,
        headers: {
          "content-type": "application/json",
          ...(token && { authorization: `Bearer ${token}` }),
          ...always,
          ...headers,
        },
        body: body === undefined ? undefined : JSON.stringify(body),
        signal,
        // Followed, a redirect turns a POST into a GET, whose reply would pass for success.
        redirect: "manual",
      },
    );
    // An artifact can be a JSON file.
    const isJson =
      response.headers.get("content-type")?.startsWith("application/json") &&
      !response.headers.has("content-disposition");
    if (response.ok) return isJson ? response.json() : response;
    const { error }: { error?: { code: string; message: string } } = isJson
      ? Object(await response.json().catch(() => null))
      : {};
    if (!isJson) await response.body?.cancel();
    throw new ApiError(
      response.status,
      error?.code ?? "unknown",
      error?.message ?? `HTTP ${response.status}`,
    );
  }
  return call as Client;
}
