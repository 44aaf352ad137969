import { once } from "node:events";
import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { ListObjectsV2Command, S3Client } from "@aws-sdk/client-s3";
import { createClient } from "@redis/client";
import { describe, expect, onTestFinished, test } from "vitest";
import { realInngest } from "../support/engine.ts";
import { envUnderPolicy } from "../support/minio-policy.ts";
import { startModelServer } from "../support/model-server.ts";
import { freePort } from "../support/ports.ts";
import { belay, ROOT, runToEnd, scratchFolder } from "../support/process.ts";
import { available, startRedis } from "../support/services.ts";
import { useServices } from "../support/stacks.ts";

const SECRETS = { BELAY_API_TOKEN: "a-token-of-enough-length", BELAY_SECRET: "a-secret-of-enough-length" };
const PRICED = { clerk: 'model: openai("small", { price: { input: 1, output: 4 } })' };

/** A user's folder. `agents` holds each one's options as source text. */
async function project(agents = PRICED) {
  const { path, remove } = scratchFolder();
  const model = await startModelServer(() => ({ text: "OK", usage: { input: 20, output: 2 } }));
  onTestFinished(() => Promise.all([remove(), model.stop()]));
  mkdirSync(join(path, "node_modules"));
  symlinkSync(ROOT, join(path, "node_modules/belay-agents"));
  const list = Object.entries(agents).map(
    ([name, options]) => `agent({ name: "${name}", instructions: "Help.", ${options} })`,
  );
  writeFileSync(
    join(path, "belay.config.ts"),
    `import { agent, defineApp, openai } from "belay-agents";\nexport default defineApp({ agents: [${list}] });`,
  );
  function run(args, env) {
    const program = belay(args, { cwd: path, env: { ...SECRETS, ...model.env, ...env } });
    onTestFinished(program.kill);
    return program;
  }
  /** `found` has "<status>: <text>" under each check's name. */
  async function doctor(env = {}) {
    const { code, output } = await runToEnd(run(["doctor"], env));
    const lines = [...output.matchAll(/^(ok|warn|fail) +(.+?) {2,}(.*)$/gm)];
    const found = Object.fromEntries(lines.map(([, status, name, text]) => [name, `${status}: ${text}`]));
    return { code, output, found };
  }
  return { path, model, run, doctor };
}

const like = (pattern) => expect.stringMatching(pattern);

async function listen(handle) {
  const server = createServer(handle);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** Answers the doctor's two requests as Inngest does. */
async function inngestStandIn() {
  const hashOfTheByteAB = "087d80f7f182dd44f184aa86ca34488853ebcc04f0c60d5294919a466b463831";
  const url = await listen(({ url, headers }, response) => {
    if (url === "/e/the-event-key") response.end('{"ids":[""],"status":200}');
    else if (headers.authorization === `Bearer signkey-prod-${hashOfTheByteAB}`) response.end('{"data":[]}');
    else response.writeHead(401).end("Authentication failed");
  });
  return {
    INNGEST_BASE_URL: url,
    INNGEST_EVENT_KEY: "the-event-key",
    INNGEST_SIGNING_KEY: "signkey-prod-ab",
  };
}

describe("embedded", () => {
  test("a sound app passes, for one model request, and no data is left", async () => {
    const { path, model, doctor } = await project();
    const { code, output, found } = await doctor();
    expect(found).toEqual({
      store: like(/^ok: SQLite/),
      blobs: like(/^ok/),
      "model of clerk": "ok: small answered, for $0.000028.",
      "public url": like(/^warn: BELAY_PUBLIC_URL is not set/),
    });
    expect([code, output]).toEqual([0, expect.stringContaining("costs a little")]);
    expect(model.requests).toMatchObject([{ maxOutputTokens: 256 }]);
    expect(readdirSync(path).sort()).toEqual(["belay.config.ts", "node_modules"]);
  });

  test("a running app is no failure, and neither is one that has stopped", async () => {
    const { path, run, doctor } = await project();
    const server = run(["serve", "--port", "0"]);
    const [, url] = await server.printed(/listening on (\S+) /);
    writeFileSync(join(path, "other.env"), `BELAY_PUBLIC_URL=${url}`);
    expect(await doctor({ BELAY_ENV_FILE: "other.env" })).toMatchObject({
      code: 0,
      found: { store: like(/^ok: .* held by a running app/), "public url": like(/^ok/) },
    });
    await server.kill();
    expect(await doctor({ BELAY_ENV_FILE: "other.env" })).toMatchObject({
      code: 0,
      found: { store: like(/^ok: .* took a commit/), "public url": like(/^warn: .*ECONNREFUSED/) },
    });
  });

  test("each fault has its own line, with the fix", async () => {
    const { doctor } = await project({
      refused: 'model: openai("small", { apiKey: "a-key-from-the-config" })',
      unpriced: 'model: "homemade"',
      budgeted: 'model: "homemade", budget: { usd: 1 }',
    });
    const { code, output, found } = await doctor({ BELAY_DATA_DIR: "belay.config.ts/data" });
    expect(found).toMatchObject({
      store: like(/^fail: .*BELAY_DATA_DIR/),
      blobs: like(/^fail: .*BELAY_DATA_DIR/),
      "model of refused": like(/^fail: The API key was refused/),
      "model of unpriced": like(/^warn: homemade answered, but its price is unknown.*price: /),
      "model of budgeted": like(/^fail: The agent has a usd budget.*price: /),
    });
    expect(code).toBe(1);
    expect(output).not.toContain("a-key-from-the-config");
  });

  test.for([
    [{ UPSTASH_REDIS_REST_TOKEN: "token" }, /^belay: UPSTASH_REDIS_REST_URL must be set too/],
    [{ BELAY_ENV_FILE: "nope.env" }, /^belay: BELAY_ENV_FILE names nope.env/],
  ])("it refuses the settings that serve would: %j", async ([env, message]) => {
    expect(await (await project()).doctor(env)).toMatchObject({ code: 1, output: like(message) });
  });
});

describe.skipIf(!available("redis-server", "minio"))("on services", () => {
  const services = useServices();
  const inngest = () => realInngest()?.env ?? inngestStandIn();
  const storage = () => ({ REDIS_URL: services.redis.url, ...services.minio.env });

  async function connect(url) {
    const client = await createClient({ url })
      .on("error", () => {})
      .connect();
    onTestFinished(() => client.destroy());
    return client;
  }

  async function objects() {
    const { endpoint, credentials, bucket } = services.minio;
    const client = new S3Client({ endpoint, credentials, region: "us-east-1", forcePathStyle: true });
    return (await client.send(new ListObjectsV2Command({ Bucket: bucket }))).KeyCount;
  }

  test.for(["REDIS_URL", "Upstash"])("sound ones pass, with %s, and keep nothing", async (kind) => {
    const { doctor } = await project();
    const upstash = kind === "Upstash" && services.bridge.env;
    const { code, found } = await doctor({ ...storage(), ...upstash, ...(await inngest()) });
    expect(found).toMatchObject({
      store: like(/^ok: Redis/),
      "redis eviction": "ok: Off.",
      ...(!upstash && { "redis persistence": like(/^ok/) }),
      blobs: like(/^ok: The bucket/),
      "inngest event key": like(/^ok/),
      "inngest signing key": like(/^ok/),
    });
    expect(code).toBe(0);
    expect(await objects()).toBe(0);
    const redis = await connect(services.redis.url);
    const keys = await redis.keys("*");
    expect(keys.filter((key) => !key.includes("~applied:"))).toEqual([]);
    for (const key of keys) expect(await redis.ttl(key)).toBeGreaterThan(0);
  });

  test("wrong credentials are named, and not shown", async () => {
    const { doctor } = await project();
    const { code, output, found } = await doctor({
      ...storage(),
      ...(await inngest()),
      REDIS_URL: services.redis.url.replace("//", "//nobody:deadbeef01@"),
      AWS_SECRET_ACCESS_KEY: "deadbeef02",
      INNGEST_EVENT_KEY: "deadbeef03",
      INNGEST_SIGNING_KEY: "deadbeef04",
      OPENAI_API_KEY: "deadbeef05",
      BELAY_PUBLIC_URL: `http://user:deadbeef06@127.0.0.1:${await freePort()}`,
    });
    expect(found).toMatchObject({
      store: like(/^fail: .*WRONGPASS.*REDIS_URL/),
      blobs: like(/^fail: .*SignatureDoesNotMatch.*AWS_/),
      "inngest event key": like(/^fail: .*Set INNGEST_EVENT_KEY/),
      "inngest signing key": like(/^fail: .*Set INNGEST_SIGNING_KEY/),
      "model of clerk": like(/^fail: .*OPENAI_API_KEY/),
    });
    expect(code).toBe(1);
    expect(output).not.toContain("deadbeef");
  });

  test("a key that can't delete stores nothing, and a signing key in rotation is a warning", async () => {
    const { doctor } = await project();
    const Statement = [
      { Effect: "Allow", Action: ["s3:PutObject", "s3:GetObject"], Resource: ["arn:aws:s3:::*"] },
    ];
    const keys = await inngest();
    const { found } = await doctor({
      ...storage(),
      ...(await envUnderPolicy(services.minio, { Version: "2012-10-17", Statement })),
      ...keys,
      INNGEST_SIGNING_KEY: "cd",
      INNGEST_SIGNING_KEY_FALLBACK: keys.INNGEST_SIGNING_KEY,
    });
    expect(found.blobs).toMatch(/^fail: .*AccessDenied.*s3:DeleteObject/);
    expect(found["inngest signing key"]).toMatch(/^warn: .*only INNGEST_SIGNING_KEY_FALLBACK/);
    expect(await objects()).toBe(0);
  });

  test("a key that can't list fails", async () => {
    const { doctor } = await project();
    const Action = ["s3:PutObject", "s3:GetObject", "s3:DeleteObject"];
    const Statement = [{ Effect: "Allow", Action, Resource: ["arn:aws:s3:::*"] }];
    const { found } = await doctor({
      ...storage(),
      ...(await envUnderPolicy(services.minio, { Version: "2012-10-17", Statement })),
    });
    expect(found.blobs).toMatch(/^fail: .*AccessDenied.*s3:ListBucket/);
  });

  test("a Redis that would lose data fails, and one that won't say is a warning", async () => {
    const [{ doctor }, server] = await Promise.all([project(), startRedis()]);
    onTestFinished(server.stop);
    const redis = await connect(server.url);
    await redis.configSet({ maxmemory: "100mb", "maxmemory-policy": "volatile-lru" });
    expect(await doctor({ ...storage(), REDIS_URL: server.url })).toMatchObject({
      code: 1,
      found: {
        "redis eviction": like(/^fail: .*volatile-lru.*noeviction/),
        "redis persistence": like(/^fail: Off.*appendonly/),
      },
    });
    await redis.aclSetUser("default", ["-info", "-config"]);
    expect(await doctor({ ...storage(), REDIS_URL: server.url })).toMatchObject({
      code: 0,
      found: { "redis eviction": like(/^warn: .*did not say/), "redis persistence": like(/^warn/) },
    });
  });

  test("a server that never answers, or is not what it should be, fails in time", async () => {
    const { doctor } = await project();
    const [silent, page] = await Promise.all([
      listen(() => {}),
      listen((_, response) => response.end("<html>")),
    ]);
    const { code, found } = await doctor({
      ...storage(),
      ...(await inngest()),
      REDIS_URL: `redis://127.0.0.1:${await freePort()}`,
      S3_ENDPOINT: silent,
      INNGEST_BASE_URL: page,
    });
    expect(found).toMatchObject({
      store: like(/^fail: .*ECONNREFUSED/),
      blobs: like(/^fail: timed out/),
      "inngest event key": like(/^fail: .*INNGEST_BASE_URL/),
      "inngest signing key": like(/^fail: .*INNGEST_BASE_URL/),
    });
    expect(code).toBe(1);
  });
});
