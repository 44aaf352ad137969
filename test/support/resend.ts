import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { z } from "zod";

const KEYS = { full: "re_full_access_key", sending: "re_sending_only_key" };
const DOMAINS = [
  { name: "shop.example", status: "verified" },
  { name: "new.example", status: "pending" },
];

const line = z.string().regex(/^[^\r\n]+$/);
const email = z.strictObject({
  from: line,
  to: z.array(z.email()).min(1).max(50),
  subject: line,
  text: z.string(),
  html: z.string(),
  headers: z.record(line, line).optional(),
});

const fault = (statusCode, name, message) => [statusCode, { statusCode, name, message }];

/**
 * A stand-in for Resend's API, with its documented errors and idempotency rules. Each of `faults` is used
 * once: "lose the reply" takes the mail and drops the connection, and [status, body, headers] is sent as is.
 */
export async function startResend() {
  const resend = { mails: [], faults: [], requests: [], keys: KEYS, env: {} };
  const seen = new Map();

  function answer({ method, url, headers }, body) {
    if (!headers["user-agent"]) return [403, "error code: 1010"];
    const key = headers.authorization?.replace(/^Bearer /, "");
    if (!key) return fault(401, "missing_api_key", "Missing API Key");
    if (!Object.values(KEYS).includes(key)) return fault(401, "validation_error", "API key is invalid");
    if (method === "GET" && url.split("?")[0] === "/domains") {
      return key === KEYS.full
        ? [200, { object: "list", has_more: false, data: DOMAINS }]
        : fault(401, "restricted_api_key", "This API key is restricted to only send emails.");
    }
    if (method !== "POST" || url !== "/emails") return fault(404, "not_found", "No such endpoint.");
    const parsed = email.safeParse(headers["content-type"] === "application/json" && JSON.parse(body));
    if (!parsed.success) return fault(422, "validation_error", parsed.error.message);
    if (!/@shop\.example>?$/.test(parsed.data.from))
      return fault(403, "validation_error", "The domain is not verified.");

    const idempotencyKey = headers["idempotency-key"] ?? crypto.randomUUID();
    if (!/^.{1,256}$/.test(idempotencyKey)) return fault(400, "invalid_idempotency_key", "Wrong length.");
    if (!seen.has(idempotencyKey)) {
      seen.set(idempotencyKey, { body, id: crypto.randomUUID() });
      resend.mails.push(parsed.data);
    }
    const first = seen.get(idempotencyKey);
    if (first.body !== body) return fault(409, "invalid_idempotent_request", "The key had another body.");
    return [200, { id: first.id }];
  }

  const server = createServer(async (request, response) => {
    const body = await text(request);
    const planned = resend.faults.shift();
    const [status, reply, headers] = Array.isArray(planned) ? planned : answer(request, body);
    resend.requests.push(`${request.method} ${status}`);
    if (planned === "lose the reply") response.destroy();
    else response.writeHead(status, headers).end(typeof reply === "string" ? reply : JSON.stringify(reply));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  resend.env = {
    RESEND_API_KEY: KEYS.sending,
    RESEND_BASE_URL: `http://127.0.0.1:${server.address().port}`,
    BELAY_EMAIL_FROM: "Shop agents <agents@shop.example>",
  };
  return resend;
}
