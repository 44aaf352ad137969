import { Client, StreamableHTTPClientTransport, type Transport } from "@modelcontextprotocol/client";
import { CfWorkerJsonSchemaValidator } from "@modelcontextprotocol/client/validators/cf-worker";
import { ToolError } from "../../calls/tool-error.ts";
import type { RunInfo } from "../../capabilities/run-info.ts";
import { SECOND } from "../../util/duration.ts";
import { describeError, MB } from "../../util/text.ts";
import { withTimeout } from "../../util/time.ts";
import { limited } from "../http/bodies.ts";
import { type Fields, fillIn } from "../http/credentials.ts";

/** Makes a new transport of the MCP SDK, for one call of a run. */
export type Connect = (run: RunInfo<unknown>) => Transport | Promise<Transport>;

export interface Server {
  name: string;
  connect: Connect;
  connectTimeout: number;
}

export const MAX_REPLY_BYTES = 16 * MB;
const GOODBYE_MS = SECOND;

/** It compiles no code, which a Worker would refuse. */
export const schemaValidator = new CfWorkerJsonSchemaValidator();

/** A shortened text may end in the start of a secret, which would not be recognised. */
export const withoutCutWord = (shortened: string): string => shortened.replace(/(?<!\S)\S*…$/, "…");

export function overHttp(url: URL, headers: Fields): Connect {
  return async (run) =>
    new StreamableHTTPClientTransport(url, {
      requestInit: { headers: await fillIn(headers, run) },
      fetch: async (to, init) => limited(await fetch(to, init), MAX_REPLY_BYTES),
    });
}

/**
 * Connects for one piece of work, since the next may be days later and on another machine. Until the
 * handshake is over no call has left, so a failure up to there is a `ToolError`.
 */
export async function withClient<T>(
  { name, connect, connectTimeout }: Server,
  run: RunInfo<unknown>,
  work: (client: Client) => Promise<T>,
): Promise<T> {
  const client = new Client(
    { name: "belay", version: "1" },
    { versionNegotiation: { mode: "auto" }, jsonSchemaValidator: schemaValidator },
  );
  let transport: Transport | undefined;
  async function open(signal: AbortSignal): Promise<void> {
    transport = await connect(run);
    signal.throwIfAborted();
    // Half, since a server on stdio may show that it is an older one only by ignoring the first request.
    await client.connect(transport, { signal, timeout: connectTimeout / 2 });
  }
  try {
    await withTimeout(connectTimeout, open, run.signal).catch((error: unknown) => {
      const cause = withoutCutWord(describeError(error));
      throw new ToolError(`The MCP server "${name}" can't be reached, and nothing was sent: ${cause}`);
    });
    return await work(client);
  } finally {
    if (transport) await hangUp(transport);
  }
}

/** Never rejects: the work's outcome stands however the parting goes. */
async function hangUp(transport: Transport): Promise<void> {
  if (transport instanceof StreamableHTTPClientTransport)
    await Promise.allSettled([withTimeout(GOODBYE_MS, () => transport.terminateSession())]);
  await Promise.allSettled([transport.close()]);
}
