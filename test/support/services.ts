import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CreateBucketCommand, S3Client } from "@aws-sdk/client-s3";
import { freePort } from "./ports.ts";

const START_TIMEOUT_MS = 30_000;

/** For `describe.skipIf`. In CI a missing program throws, so that no suite is skipped unseen. */
export function available(...programs: string[]): boolean {
  const missing = programs.filter((name) => spawnSync("sh", ["-c", 'command -v "$0"', name]).status !== 0);
  if (missing.length === 0) return true;
  const problem = `Not on PATH: ${missing.join(", ")}.`;
  if (process.env.CI) throw new Error(`${problem} CI may not skip the tests that need it.`);
  // Vitest hides the console output of a file whose tests are all skipped.
  process.stderr.write(`${problem} Skipping the tests that need it.\n`);
  return false;
}

/** With `durable`, every write is synced and so survives `halt()`. Without, `resume()` starts empty. */
export async function startRedis({ durable = false } = {}) {
  const port = await freePort();
  const persistence = durable ? ["--appendonly", "yes", "--appendfsync", "always"] : [];
  const server = await startServer({
    program: "redis-server",
    args: ["--bind", "127.0.0.1", "--port", String(port), "--save", "", ...persistence],
    isReady: async (output) => /ready to accept connections/i.test(output),
  });
  return { url: `redis://127.0.0.1:${port}`, ...server };
}

export async function startMinio() {
  const address = `127.0.0.1:${await freePort()}`;
  const endpoint = `http://${address}`;
  const bucket = "belay-test";
  const region = "us-east-1";
  const credentials = { accessKeyId: "belay-test", secretAccessKey: randomUUID() };
  const client = new S3Client({ endpoint, region, credentials, forcePathStyle: true, maxAttempts: 1 });
  const server = await startServer({
    program: "minio",
    args: ["server", "data", "--address", address, "--certs-dir", "certs", "--quiet"],
    env: {
      MINIO_ROOT_USER: credentials.accessKeyId,
      MINIO_ROOT_PASSWORD: credentials.secretAccessKey,
      MINIO_BROWSER: "off",
      MINIO_UPDATE: "off",
    },
    // MinIO's health check passes before it serves requests, so ask for real work.
    isReady: () =>
      client
        .send(new CreateBucketCommand({ Bucket: bucket }), { abortSignal: AbortSignal.timeout(5000) })
        .then(
          () => true,
          (error) => error.name === "BucketAlreadyOwnedByYou",
        ),
  });
  const env = {
    S3_BUCKET: bucket,
    S3_ENDPOINT: endpoint,
    AWS_REGION: region,
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
  };
  return { endpoint, bucket, credentials, env, ...server };
}

interface ServerPlan {
  program: string;
  args: string[];
  env?: Record<string, string>;
  isReady(output: string): Promise<boolean>;
}

/** Runs a server in a folder of its own, until `stop()` or the end of this process. */
async function startServer({ program, args, env, isReady }: ServerPlan) {
  const folder = mkdtempSync(join(tmpdir(), `belay-${program}-`));
  let child: ChildProcess | undefined;
  const kill = () => child?.kill("SIGKILL");
  const isRunning = () => child?.exitCode === null && child.signalCode === null;

  async function resume() {
    if (isRunning()) return;
    let output = "";
    const record = (text: unknown) => {
      output += text;
    };
    child = spawn(program, args, { cwd: folder, env: { PATH: process.env.PATH, HOME: folder, ...env } });
    child.on("error", record);
    child.stdout?.on("data", record);
    child.stderr?.on("data", record);
    const deadline = performance.now() + START_TIMEOUT_MS;
    while (!(await isReady(output))) {
      if (!isRunning() || performance.now() > deadline) {
        await stop();
        throw new Error(`${program} did not start:\n${output}`);
      }
      await sleep(20);
    }
  }

  /** Like a crash: the server gets no chance to save anything. */
  async function halt() {
    if (!child || !isRunning()) return;
    kill();
    await once(child, "exit");
  }

  async function stop() {
    await halt();
    process.off("exit", kill);
    rmSync(folder, { recursive: true, force: true });
  }

  process.on("exit", kill);
  await resume();
  return { halt, resume, stop };
}
