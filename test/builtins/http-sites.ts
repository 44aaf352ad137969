import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export const TOKEN = "token-3f9a7c1e5b2d";
export const BEARER = { authorization: { secret: "token", prefix: "Bearer " } };
export const PNG = Buffer.from("89504e470d0a1a0a0000000d49484452", "hex");

/** Serves on loopback for one test. After `down`, it drops every connection until `up`. */
export async function listen(handle) {
  let isUp = true;
  const server = createServer((request, response) => (isUp ? handle(request, response) : response.destroy()));
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => server.close().closeAllConnections();
  onTestFinished(stop);
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    stop,
    down: () => (isUp = false),
    up: () => (isUp = true),
  };
}

/** A stand-in site that records its requests. `answer` gives a body, or `{ status, headers, body }`. */
export async function startSite(answer = () => "ok") {
  const requests = [];
  const site = await listen(async (incoming, response) => {
    const { method, url: path, headers } = incoming;
    const request = { method, path, headers, body: await text(incoming) };
    requests.push(request);
    const reply = await answer(request, response);
    const { status = 200, headers: sent, body } = typeof reply === "string" ? { body: reply } : reply;
    response.writeHead(status, sent).end(body);
  });
  return { ...site, requests };
}

export const redirect = (location, status = 302) => ({ status, headers: { location } });
