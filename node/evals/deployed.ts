import { SetupError } from "../../src/definitions/setup-error.ts";
import { ApiError, type Client, createClient } from "../../src/http/client.ts";
import type { Lesson } from "../../src/lessons/lesson.ts";
import { MINUTE } from "../../src/util/duration.ts";
import { describeError, visible } from "../../src/util/text.ts";
import type { Source } from "./record.ts";
import { parseTrace } from "./trace-file.ts";

const DEFAULT_PORT = 8787;
const TIMEOUT_MS = 2 * MINUTE;

/** A client of the running app, whose errors are for whoever typed the command. */
export function appAt(given: string | undefined): Client {
  const { BELAY_API_TOKEN, BELAY_PUBLIC_URL, PORT } = process.env;
  const url = given ?? (BELAY_PUBLIC_URL?.trim() || `http://127.0.0.1:${PORT || DEFAULT_PORT}`);
  if (!/^https?:$/.test(URL.parse(url)?.protocol ?? ""))
    throw new SetupError(`${url} is not an address. Give one such as http://127.0.0.1:${DEFAULT_PORT}.`);
  const token = BELAY_API_TOKEN?.trim();
  if (!token) throw new SetupError("Set BELAY_API_TOKEN to the app's token.");
  const client = createClient({
    url,
    token,
    fetch: (to, init) => fetch(to, { ...init, redirect: "error", signal: AbortSignal.timeout(TIMEOUT_MS) }),
  });
  return (address, ...request) =>
    client(address, ...request).catch((cause: unknown) => {
      const problem =
        cause instanceof ApiError
          ? cause.message
          : `Can't reach ${url}: ${describeError(cause)}. Start the app, or give --url.`;
      throw new SetupError(visible(problem), { cause });
    });
}

function unlessAbsent(error: unknown): undefined {
  if (Object(Object(error).cause).code === "not_found") return undefined;
  throw error;
}

export function sourceAt(app: Client): Source {
  return {
    async trace(id) {
      const response = await app("GET /runs/:id/trace", { id }).catch(unlessAbsent);
      return response && parseTrace(id, await response.text());
    },
    async blob(key) {
      const [, id = "", folder = "", name = ""] = key.split("/");
      const response = await app("GET /runs/:id/blobs/:folder/:name", { id, folder, name }).catch(
        unlessAbsent,
      );
      return response && new Uint8Array(await response.arrayBuffer());
    },
  };
}

export async function lessonsAt(app: Client, status?: Lesson["status"]): Promise<Lesson[]> {
  const all: Lesson[] = [];
  let cursor: string | undefined;
  do {
    const page = await app("GET /lessons", { query: { status, cursor, limit: 200 } });
    all.push(...page.items);
    cursor = page.cursor ?? undefined;
  } while (cursor);
  return all;
}
