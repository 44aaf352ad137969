import { agent, defineApp } from "belay-agents";
import { start } from "belay-agents/node";
import { scriptedModel } from "belay-agents/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { freePort } from "./support/ports.ts";

const app = defineApp({
  agents: [agent({ name: "clerk", model: scriptedModel([]), instructions: "Help." })],
});
const local = {
  BELAY_API_TOKEN: "a-token-of-enough-length",
  BELAY_SECRET: "a-secret-of-enough-length",
  BELAY_PUBLIC_URL: "http://localhost:1",
};
const closed = `127.0.0.1:${await freePort()}`;
const s3 = {
  S3_BUCKET: "b",
  S3_ENDPOINT: `http://${closed}`,
  AWS_ACCESS_KEY_ID: "a",
  AWS_SECRET_ACCESS_KEY: "s",
};
const shared = { REDIS_URL: `redis://${closed}`, ...s3 };
const keys = { INNGEST_EVENT_KEY: "k", INNGEST_SIGNING_KEY: "ab", INNGEST_BASE_URL: `http://${closed}` };
const open = { BELAY_PUBLIC_URL: "https://belay.example" };

test.for([
  [{ BELAY_PUBLIC_URL: "" }, /BELAY_PUBLIC_URL is not set/],
  [{ BELAY_PUBLIC_URL: "belay.example" }, /BELAY_PUBLIC_URL is not a URL/],
  [{ ...open, BELAY_SECRET: "short" }, /16 characters/],
  [{ ...open, BELAY_SECRET: local.BELAY_API_TOKEN }, /must differ/],
  [{ UPSTASH_REDIS_REST_URL: `http://${closed}` }, /UPSTASH_REDIS_REST_TOKEN must be set too/],
  [{ REDIS_URL: shared.REDIS_URL }, /Set S3_BUCKET too/],
  [{ REDIS_URL: closed }, /REDIS_URL is not a URL/],
  [{ ...s3, S3_BUCKET: "" }, /S3_BUCKET must be set too/],
  [{ ...s3, AWS_SECRET_ACCESS_KEY: "" }, /AWS_SECRET_ACCESS_KEY must be set too/],
  [{ ...keys, REDIS_URL: shared.REDIS_URL }, /same storage/],
  [{ ...keys, ...s3 }, /same storage/],
  [{ ...keys, ...shared, INNGEST_SIGNING_KEY: "" }, /INNGEST_SIGNING_KEY must be set too/],
  [{ ...open, ...keys, ...shared, INNGEST_DEV: "1" }, /loopback only/],
  [{ BELAY_REQUEST_TIME: "10" }, /BELAY_REQUEST_TIME.*not a duration/],
])("%o is a start-up error", async ([env, message]) => {
  await expect(start(app, { env: { ...local, ...env } })).rejects.toThrow(message);
});

describe("Inngest's dev mode", () => {
  const env = { ...local, ...shared, INNGEST_DEV: `http://${closed}` };

  test("does not start on an address beyond loopback", async () => {
    await expect(start(app, { env, listening: "http://0.0.0.0:8787" })).rejects.toThrow("loopback only");
  });

  test("answers this machine, and not a tunnel or a web page", async () => {
    const running = await start(app, { env });
    onTestFinished(running.close);
    const status = async (url, headers = {}) =>
      (await running.fetch(new Request(`${url}/api/inngest`, { headers }))).status;
    expect(await status("http://localhost:1")).toBe(200);
    expect(await status("http://tunnel.example")).toBe(401);
    expect(await status("http://localhost:1", { "x-forwarded-for": "203.0.113.1" })).toBe(401);
    expect(await status("http://localhost:1", { origin: "https://page.example" })).toBe(401);
  });
});
