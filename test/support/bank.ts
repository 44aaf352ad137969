import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** A stand-in bank with no idempotency keys: a payment sent twice is paid twice. `hold` delays the reply. */
export async function startBank(hold = (_payment) => undefined) {
  const payments = [];
  const server = createServer(async (request, response) => {
    if (request.method === "GET") {
      return response.end(
        JSON.stringify(payments.filter(({ operationId }) => request.url.endsWith(operationId))),
      );
    }
    // A sender that is killed halfway has paid nothing.
    const payment = await json(request).catch(() => undefined);
    if (!payment) return;
    payments.push({ ...payment, at: Date.now() });
    await hold(payment);
    response.end(JSON.stringify(payment));
  });
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    payments,
    env: { BANK_URL: `http://127.0.0.1:${server.address().port}` },
    stop: () => server.close().closeAllConnections(),
  };
}
