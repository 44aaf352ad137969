import { once } from "node:events";
import { createServer, request } from "node:http";
import { buffer } from "node:stream/consumers";

/** A load balancer: requests take turns, and go to the next replica only if one refuses the connection. */
export async function startBalancer(targets) {
  let turn = 0;
  const server = createServer(async (incoming, outgoing) => {
    const body = await buffer(incoming).catch(() => undefined);
    const first = turn++;
    const forward = (tried) => {
      const { method, headers } = incoming;
      const url = `${targets[(first + tried) % targets.length]}${incoming.url}`;
      request(url, { method, headers, agent: false }, (reply) => {
        outgoing.writeHead(reply.statusCode, reply.headers);
        reply.on("error", () => outgoing.destroy()).pipe(outgoing);
      })
        .on("error", (error) =>
          error.code === "ECONNREFUSED" && tried + 1 < targets.length
            ? forward(tried + 1)
            : outgoing.destroy(),
        )
        .end(body);
    };
    if (body && targets.length > 0) forward(0);
    else outgoing.destroy();
  });
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    stop: () => server.close().closeAllConnections(),
  };
}
