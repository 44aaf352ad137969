import { existsSync } from "node:fs";
import { ApiError, type Client, createClient } from "../../../src/http/client.ts";
import { isLoopback } from "../../../src/util/loopback.ts";
import { describeError } from "../../../src/util/text.ts";
import { devSecrets, devSecretsFile } from "../../dev-secrets.ts";
import { dataDir } from "../../storage.ts";
import { Failure } from "./exit.ts";
import { DEFAULT_PORT } from "./options.ts";

export interface RemoteOptions {
  url?: string;
  json?: boolean;
}

/** Until a reply begins. A stream may then go on for as long as it likes. */
const TIMEOUT_MS = 120_000;

export const namedAddress = (given?: string): string | undefined =>
  given ?? (process.env.BELAY_PUBLIC_URL?.trim() || undefined);

export function addressOf(given?: string): string {
  const url = namedAddress(given) ?? `http://127.0.0.1:${process.env.PORT?.trim() || DEFAULT_PORT}`;
  const parsed = URL.parse(url);
  if (!parsed || !/^https?:$/.test(parsed.protocol))
    throw new Failure(
      "usage",
      `${url} is not an address. Give one such as http://127.0.0.1:${DEFAULT_PORT}.`,
    );
  if (parsed.username || parsed.password || parsed.search)
    throw new Failure(
      "usage",
      "Give the address without a password or a query. The token goes in BELAY_API_TOKEN.",
    );
  return parsed.href.replace(/\/+$/, "");
}

/** What `belay dev` generated is for this machine alone. */
function tokenFor(url: string): string | undefined {
  const given = process.env.BELAY_API_TOKEN?.trim();
  const dir = dataDir(process.env);
  if (given && /[^ -~]/.test(given))
    throw new Failure("usage", "BELAY_API_TOKEN has characters that no token has.");
  if (given) return given;
  if (isLoopback(new URL(url).hostname))
    return existsSync(devSecretsFile(dir)) ? devSecrets(dir).BELAY_API_TOKEN : undefined;
  throw new Failure("usage", `Set BELAY_API_TOKEN to the token of the app at ${url}.`);
}

/** A client of the running app, whose errors are for whoever typed the command. */
export function appAt(given?: string): Client {
  const url = addressOf(given);
  const token = tokenFor(url);
  const client = createClient({ url, token, fetch: send });
  return (address, ...request) =>
    client(address, ...request).catch((cause: unknown) => {
      if (!(cause instanceof ApiError)) {
        const problem = `Can't reach ${url}: ${describeError(cause)}. Start the app with belay dev, or give --url.`;
        throw new Failure("unreachable", problem, { cause });
      }
      const { status, code, message } = cause;
      if (code === "unknown")
        throw new ApiError(status, code, `${url} answered ${message}, not as a Belay app does.`);
      if (code !== "unauthorized") throw cause;
      const problem = token ? "does not take this token" : "needs a token";
      throw new ApiError(
        status,
        code,
        `The app at ${url} ${problem}. Set BELAY_API_TOKEN to one of its own.`,
      );
    });
}

async function send(to: string, init: RequestInit): Promise<Response> {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(new Error("it did not answer in time")), TIMEOUT_MS);
  const signal = init.signal ? AbortSignal.any([init.signal, late.signal]) : late.signal;
  const response = await fetch(to, { ...init, signal }).finally(() => clearTimeout(timer));
  const { ok, headers } = response;
  if (ok && headers.get("content-type")?.startsWith("text/html") && !headers.has("content-disposition"))
    throw new Error("it answers with a web page, not as a Belay app does");
  return response;
}

/** Whether a request surely reached nobody. */
export const foundNobody = (error: unknown): boolean =>
  error instanceof Error && (Object(error).code === "ECONNREFUSED" || foundNobody(error.cause));

/** A command for the person to type next, against the same app. */
export const hint = ({ url }: RemoteOptions, words: string): string =>
  `belay ${words}${url ? ` --url ${url}` : ""}`;
