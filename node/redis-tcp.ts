import { createClient } from "@redis/client";
import { SetupError } from "../src/definitions/setup-error.ts";
import { REPLY_TIMEOUT_MS, type RedisTransport, redisStore } from "../src/storage/redis-store.ts";
import type { Store } from "../src/storage/store.ts";

export interface RedisTcpOptions {
  url: string;
  prefix: string;
  /** For each try, connecting included. */
  timeoutMs?: number;
}

/** The store on a `redis://` or `rediss://` URL. */
export function redisTcpStore({ url, prefix, timeoutMs = REPLY_TIMEOUT_MS }: RedisTcpOptions): Store {
  return redisStore(tcpTransport(url, timeoutMs), prefix);
}

/**
 * A command that finds no live connection opens one. So nothing runs or piles up while Redis is down,
 * and the first call after an outage works, with no back-off to wait out.
 */
function tcpTransport(url: string, timeoutMs: number): RedisTransport {
  let client = newClient(url);
  let connected: Promise<unknown> | undefined;
  let closed = false;
  const inFlight = new Set<Promise<unknown>>();

  async function exchange(command: string[]): Promise<unknown> {
    if (!client.isOpen) {
      client.destroy();
      client = newClient(url);
      connected = client.connect();
    }
    const used = client;
    const silence = Promise.withResolvers<never>();
    const timer = setTimeout(() => {
      silence.reject(new Error("no reply in time"));
      // Replies come in order, so a connection that owes one is of no use to later commands.
      used.destroy();
    }, timeoutMs);
    try {
      return await Promise.race([connected?.then(() => used.sendCommand(command)), silence.promise]);
    } finally {
      clearTimeout(timer);
    }
  }

  return {
    async send(command) {
      if (closed) throw new Error("the store is closed");
      const reply = exchange(command);
      inFlight.add(reply);
      return reply.finally(() => inFlight.delete(reply));
    },
    async close() {
      closed = true;
      await Promise.allSettled(inFlight);
      client.destroy();
    },
  };
}

function newClient(url: string) {
  try {
    const client = createClient({
      url,
      RESP: 2,
      disableClientInfo: true,
      socket: { reconnectStrategy: false },
    });
    // Every failure also rejects the commands it touches; without a listener it would end the process.
    return client.on("error", () => {});
  } catch {
    // The client's own error holds the URL, and so the password.
    throw new SetupError("REDIS_URL must look like redis://user:password@host:6379, or rediss:// for TLS.");
  }
}
