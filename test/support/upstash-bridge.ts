import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { createClient, ErrorReply, RESP_TYPES } from "@redis/client";

const MAX_REQUEST_BYTES = 10 * 1024 * 1024;
/** Commands that hold a connection, which REST does not have. */
const NOT_OVER_REST = /^(WATCH|UNWATCH|MULTI|EXEC|DISCARD|SELECT|AUTH|HELLO|B[LRZ]\w+|P?SUBSCRIBE|MONITOR)$/i;

export interface BridgeRequest {
  path: string;
  /** The names of its commands, such as "EVALSHA". */
  commands: string[];
  bytes: number;
}

/** Upstash's REST API in front of a real Redis. While that is down, requests get a 503. */
export async function startUpstashBridge(redisUrl: string) {
  const token = randomUUID();
  const requests: BridgeRequest[] = [];
  let repliesToDrop = 0;

  const redis = createClient({
    url: redisUrl,
    RESP: 2,
    disableOfflineQueue: true,
    socket: { reconnectStrategy: 20 },
  }).on("error", () => {});
  await redis.connect();

  async function run(command: string[], base64: boolean) {
    if (NOT_OVER_REST.test(command[0])) return { error: `ERR Command is not available: '${command[0]}'` };
    try {
      const reply = await redis.sendCommand(command, { typeMapping: { [RESP_TYPES.BLOB_STRING]: Buffer } });
      return { result: encode(reply, base64) };
    } catch (error) {
      if (error instanceof ErrorReply) return { error: error.message };
      throw error;
    }
  }

  async function answer(request: IncomingMessage): Promise<[status: number, body: unknown]> {
    const body = await buffer(request);
    const path = request.url ?? "/";
    const commands = parseCommands(body, path === "/pipeline");
    requests.push({
      path,
      commands: commands?.map(([name]) => name.toUpperCase()) ?? [],
      bytes: body.length,
    });

    if (request.headers.authorization !== `Bearer ${token}`) {
      return [401, { error: "WRONGPASS invalid or missing auth token" }];
    }
    if (request.method !== "POST") return [405, { error: "ERR method not allowed" }];
    if (path !== "/" && path !== "/pipeline") return [400, { error: "ERR unsupported path" }];
    if (body.length > MAX_REQUEST_BYTES) {
      const sizes = `Limit: ${MAX_REQUEST_BYTES} bytes, Actual: ${body.length} bytes`;
      return [400, { error: `ERR max request size exceeded. ${sizes}` }];
    }
    if (!commands) return [400, { error: "ERR failed to parse command" }];

    // One by one, so that other requests get in between, as they do in a real pipeline.
    const replies = [];
    for (const command of commands) {
      replies.push(await run(command, request.headers["upstash-encoding"] === "base64"));
    }
    return path === "/pipeline" ? [200, replies] : ["error" in replies[0] ? 400 : 200, replies[0]];
  }

  const server = createServer(async (request, response) => {
    const [status, body] = await answer(request).catch(() => [503, { error: "ERR unavailable" }] as const);
    if (repliesToDrop > 0) {
      repliesToDrop--;
      response.destroy();
    } else {
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    }
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  return {
    url,
    token,
    env: { UPSTASH_REDIS_REST_URL: url, UPSTASH_REDIS_REST_TOKEN: token },
    requests,
    /** The next `count` requests are run, and then their connections are cut. */
    dropReplies(count: number) {
      repliesToDrop = count;
    },
    async stop() {
      server.close().closeAllConnections();
      redis.destroy();
      await once(server, "close");
    },
  };
}

function parseCommands(body: Buffer, isPipeline: boolean): string[][] | undefined {
  const isCommand = (value: unknown) =>
    Array.isArray(value) && value.length > 0 && value.every((part) => typeof part !== "object");
  try {
    const parsed = JSON.parse(body.toString());
    const commands: unknown[][] = isPipeline ? parsed : [parsed];
    if (commands.length === 0 || !commands.every(isCommand)) return undefined;
    return commands.map((command) => command.map(String));
  } catch {
    return undefined;
  }
}

function encode(reply: unknown, base64: boolean): unknown {
  if (Array.isArray(reply)) return reply.map((item) => encode(item, base64));
  if (typeof reply !== "string" && !Buffer.isBuffer(reply)) return reply;
  const text = reply.toString();
  return base64 && text !== "OK" ? Buffer.from(reply).toString("base64") : text;
}
