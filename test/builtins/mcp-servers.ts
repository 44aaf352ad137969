import { getRequestListener } from "@hono/node-server";
import {
  createMcpHandler,
  Server,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { listen } from "./http-sites.ts";

export const REVISIONS = { current: "2026-07-28", previous: "2025-11-25" };

export const say = (text, more = {}) => ({ content: [{ type: "text", text }], ...more });

const serve = (fetch) => listen(getRequestListener(fetch, { overrideGlobalObjects: false }));

/** Serves the previous revision, with a session for each client. `make` returns `{ connect }`. */
function withSessions(make, sessions) {
  return async (request) => {
    const id = request.headers.get("mcp-session-id");
    if (id) return sessions.get(id)?.handleRequest(request) ?? new Response(null, { status: 404 });
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: () => crypto.randomUUID(),
      onsessioninitialized: (made) => sessions.set(made, transport),
      onsessionclosed: (closed) => sessions.delete(closed),
    });
    await make().connect(transport);
    return transport.handleRequest(request);
  };
}

/** A stand-in server that speaks one revision only, and lists one tool a page. Each tool is `{ run, ...definition }`. */
export async function startMcp(tools, revision = REVISIONS.current) {
  const [received, sessions] = [[], new Map()];
  function make() {
    const server = new Server({ name: "stand-in", version: "1" }, { capabilities: { tools: {} } });
    server.setRequestHandler("tools/list", ({ params }) => {
      const [all, at] = [Object.entries(tools), Number(params?.cursor ?? 0)];
      const [name, { run: _run, ...definition }] = all[at];
      return {
        tools: [{ name, inputSchema: { type: "object" }, ...definition }],
        nextCursor: at + 1 < all.length ? String(at + 1) : undefined,
      };
    });
    server.setRequestHandler("tools/call", ({ params: { name, arguments: input } }, { http }) => {
      const call = { name, input, headers: Object.fromEntries(http.req.headers) };
      received.push(call);
      return tools[name].run?.(call) ?? say(`${name} ok`);
    });
    return server;
  }
  const fetch =
    revision === REVISIONS.current
      ? createMcpHandler(make, { legacy: "reject" }).fetch
      : withSessions(make, sessions);
  return { ...(await serve((request) => fetch(request))), received, sessions };
}

/** The published reference server. Its own HTTP entry listens on every interface, so this one is used. */
export async function startEverything() {
  const { createServer } = await import("@modelcontextprotocol/server-everything/dist/server/index.js");
  return serve(withSessions(() => createServer().server, new Map()));
}
