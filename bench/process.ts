import { fork } from "node:child_process";
import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { fileURLToPath } from "node:url";

export interface Part {
  ask<Reply>(what: string, given?: unknown): Promise<Reply>;
  stop(): Promise<void>;
}

/** Starts one of the benchmark's files as a process of its own, with only the environment that it is given. */
export async function startPart(file: string, env: Record<string, string | undefined> = {}): Promise<Part> {
  const { PATH, HOME, BENCH_NODE_OPTIONS: NODE_OPTIONS } = process.env;
  const child = fork(fileURLToPath(new URL(file, import.meta.url)), {
    env: { PATH, HOME, NODE_OPTIONS, NODE_ENV: "production", ...env },
    stdio: ["ignore", "ignore", "pipe", "ipc"],
  });
  let complaints = "";
  child.stderr?.on("data", (text) => {
    complaints = (complaints + text).slice(-4000);
  });
  const exited = once(child, "exit");
  async function next<Reply>(): Promise<Reply> {
    const [message] = await Promise.race([once(child, "message"), exited]);
    if (typeof message !== "object" || message === null) throw new Error(`${file} has ended.\n${complaints}`);
    if (message.error) throw new Error(`${file}: ${message.error}`);
    return message.reply;
  }
  await next();
  return {
    ask(what, given) {
      child.send({ what, given });
      return next();
    },
    async stop() {
      if (child.connected) child.disconnect();
      await exited;
    },
  };
}

/** The other end: says that this process is ready, and answers one request at a time. */
export function serveRequests(handlers: Record<string, (given: never) => Promise<unknown>>): void {
  process.on("message", async ({ what, given }: { what: string; given: never }) => {
    try {
      process.send?.({ reply: await handlers[what]?.(given) });
    } catch (error) {
      process.send?.({ error: Object(error).stack ?? String(error) });
    }
  });
  process.on("disconnect", () => process.exit(0));
  process.send?.({});
}

export async function listen(server: Server): Promise<string> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
