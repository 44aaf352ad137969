import { ToolError } from "../../calls/tool-error.ts";
import type { CallInfo } from "../../definitions/tool.ts";
import { mediaTypeOf } from "../../files/ref.ts";
import { wholeError } from "../../util/text.ts";
import { attach, limited } from "./bodies.ts";
import { fillIn } from "./credentials.ts";
import { findTarget, type Host, type Target } from "./hosts.ts";

export interface Policy {
  hosts: readonly Host[];
  maxBytes: number;
}

export interface Asked {
  url: string;
  method: string;
  headers?: Record<string, string | undefined>;
  body?: string;
}

const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];
const SEE_OTHER = 303;
/** No others, since they can hold a session's cookie. */
const SHOWN_HEADERS = ["content-type", "etag", "last-modified", "link", "location", "retry-after"];
/** Node's codes for a connection that was never made. workerd gives none. */
const NEVER_CONNECTED = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"];

export const listOf = (hosts: readonly Host[]): string => hosts.map(({ origin }) => origin).join(", ");
export const notListed = (hosts: readonly Host[]): string =>
  `Give a full URL, with no user name, at one of: ${listOf(hosts)}.`;

export async function read(policy: Policy, asked: Asked, call: CallInfo<unknown>): Promise<string> {
  let target = targetOf(policy, asked);
  for (let redirects = 0; ; redirects++) {
    const response = await fetch(await prepare(target, asked, call));
    call.mark({ private: target.host.private });
    const location = REDIRECTS.includes(response.status) && response.headers.get("location");
    if (!location) return describe(policy, target, response, call);
    const next = findTarget(policy.hosts, location, target.url);
    if (!next || redirects === MAX_REDIRECTS) {
      const why = next ? `there were ${MAX_REDIRECTS} before it` : "its host is not listed";
      return `The redirect was not followed: ${why}.\n${await describe(policy, target, response, call)}`;
    }
    await response.body?.cancel();
    target = next;
  }
}

/** Sends one request. A redirect is not followed, since the first host may have acted already. */
export async function write(policy: Policy, asked: Asked, call: CallInfo<unknown>): Promise<string> {
  const target = targetOf(policy, asked);
  const headers = { ...asked.headers, "idempotency-key": call.operationId };
  const response = await fetch(await prepare(target, { ...asked, headers }, call)).catch((error: unknown) => {
    const neverLeft = NEVER_CONNECTED.includes(Object(Object(error).cause).code);
    throw neverLeft ? notSent(error) : error;
  });
  const answer = await describe(policy, target, response, call);
  if (response.ok || response.status === SEE_OTHER) return answer;
  throw Object.assign(new Error(answer), { status: response.status, headers: response.headers });
}

function targetOf({ hosts }: Policy, { url }: Asked): Target {
  const target = findTarget(hosts, url);
  if (!target) throw new ToolError(notListed(hosts));
  return target;
}

const notSent = (cause: unknown): ToolError => new ToolError(`Nothing was sent: ${wholeError(cause)}`);

/** Made anew for each hop, so that it has the credentials of its own host and of no other. */
async function prepare({ url, host }: Target, asked: Asked, call: CallInfo<unknown>): Promise<Request> {
  try {
    const headers = new Headers({ "user-agent": "belay" });
    for (const [header, value] of Object.entries({ ...asked.headers, ...(await fillIn(host.headers, call)) }))
      if (value !== undefined) headers.set(header, value);
    const { method, body } = asked;
    if (body !== undefined && !headers.has("content-type")) headers.set("content-type", "application/json");
    return new Request(url, { method, headers, body, redirect: "manual", signal: call.signal });
  } catch (error) {
    throw notSent(error);
  }
}

async function describe(
  { maxBytes }: Policy,
  { url }: Target,
  response: Response,
  call: CallInfo<unknown>,
): Promise<string> {
  const { status, headers } = response;
  const shown = SHOWN_HEADERS.flatMap((name) => (headers.has(name) ? [`${name}: ${headers.get(name)}`] : []));
  // All or nothing: the start of a body could end inside a secret, and that part would not be recognised.
  const body = await bodyOf(response, maxBytes, call).catch(
    (error: unknown) => `[The body was not read: ${wholeError(error)}.]`,
  );
  return [`HTTP ${status} from ${url.href}`, ...shown, "", body].join("\n").trimEnd();
}

async function bodyOf(response: Response, maxBytes: number, call: CallInfo<unknown>): Promise<string> {
  const bytes = new Uint8Array(await limited(response, maxBytes).arrayBuffer());
  const type = response.headers.get("content-type") ?? "";
  if (mediaTypeOf(bytes) || bytes.includes(0)) return attach(call, "http", bytes, type);
  return new TextDecoder().decode(bytes);
}
