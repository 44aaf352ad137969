import { randomInt } from "node:crypto";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { createServer } from "node:net";

/** Below those that systems hand out by themselves, which any connection can take while a server restarts. */
const [FIRST, LAST] = [20_000, 32_000];

/** A loopback port that no other test gets while this process lives. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(FIRST, LAST);
    // The UDP port of the same number is the claim that other processes see.
    const claim = createSocket("udp4").bind(port, "127.0.0.1").unref();
    try {
      await once(claim, "listening");
      const server = createServer().listen(port, "127.0.0.1");
      await once(server, "listening");
      await once(server.close(), "close");
      return port;
    } catch (error) {
      claim.close();
      if (error.code !== "EADDRINUSE") throw error;
    }
  }
}
