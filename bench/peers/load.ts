import { createHmac } from "node:crypto";
import autocannon from "autocannon";
import { serveRequests } from "../process.ts";

const key = Buffer.from(process.env.WEBHOOK_SECRET?.replace("whsec_", "") ?? "", "base64");
const body = JSON.stringify({
  type: "ticket.created",
  order: "A-1001",
  message: "The rope is too long for my gym. ".repeat(28),
});

/** Each delivery is a new one, so that each starts a run. */
function signed(request: object): object {
  const [id, time] = [crypto.randomUUID(), String(Math.floor(Date.now() / 1000))];
  const signature = createHmac("sha256", key).update(`${id}.${time}.${body}`).digest("base64");
  const headers = {
    "content-type": "application/json",
    "webhook-id": id,
    "webhook-timestamp": time,
    "webhook-signature": `v1,${signature}`,
  };
  return { ...request, headers, body };
}

serveRequests({
  async rate(url: string) {
    const result = await autocannon({
      url,
      method: "POST",
      connections: 64,
      amount: 6400,
      sampleInt: 20,
      requests: [{ setupRequest: signed }],
    });
    if (result.statusCodeStats["202"]?.count !== 6400)
      throw new Error(`Not all were taken: ${JSON.stringify(result.statusCodeStats)}`);
    return 6400 / ((result.finish - result.start) / 1000);
  },
});
