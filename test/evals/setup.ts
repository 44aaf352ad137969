import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { testApp } from "belay-agents/testing";
import { expect, onTestFinished } from "vitest";
import { parse, stringify } from "yaml";
import { belay, runToEnd, scratchFolder } from "../support/process.ts";

const TOKEN = "a token for the evals' tests";

export const call = (name, input = {}) => ({ calls: [{ name, input }] });

export async function listen(fetch) {
  const server = createServer(getRequestListener(fetch, { overrideGlobalObjects: false }));
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

/** A stand-in for any outside system. It notes each request. */
export async function startWorld(answer = () => "ok") {
  const requests = [];
  const url = await listen((request) => {
    const { pathname } = new URL(request.url);
    requests.push(`${request.method} ${pathname}`);
    return new Response(answer(pathname));
  });
  const get = async (path) => (await fetch(url + path)).text();
  const post = async (path) => (await fetch(url + path, { method: "POST" })).text();
  return { url, requests, get, post };
}

/** A test app behind a port, and the real command in a folder of its own. */
export async function deploy(config, { env = {}, ...options } = {}) {
  const app = await testApp(config, options);
  const folder = scratchFolder();
  onTestFinished(async () => {
    await app.close();
    folder.remove();
  });
  const url = await listen(async (request) => {
    const { pathname, search } = new URL(request.url);
    if (request.headers.get("authorization") !== `Bearer ${TOKEN}`) return app.fetch(pathname);
    const body = await request.text();
    return app.api(pathname + search, body ? JSON.parse(body) : undefined, {}, request.method);
  });
  const command = (args, more = {}) =>
    runToEnd(
      belay(args, {
        cwd: folder.path,
        env: { BELAY_API_TOKEN: TOKEN, BELAY_PUBLIC_URL: url, ...env, ...more },
      }),
    );
  async function add({ id }) {
    const { code, output } = await command(["eval", "add", id]);
    expect(code, output).toBe(0);
    return join(folder.path, /Wrote (\S+\.yaml)/.exec(output)[1]);
  }
  async function decide(decision, options) {
    const [approval] = await app.approvals();
    await app.decide(approval, decision, options);
    return app.settled(approval.runId);
  }
  return { app, url, command, add, decide, folder: folder.path };
}

export const readCase = (file) => parse(readFileSync(file, "utf8"));

export function editCase(file, change) {
  const recorded = readCase(file);
  change(recorded);
  writeFileSync(file, stringify(recorded));
}
