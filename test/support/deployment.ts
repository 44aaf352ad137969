import { randomUUID } from "node:crypto";
import { cpSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { linkFor } from "../../src/approvals/links.ts";
import { bundleWorker } from "./bundle.ts";
import { freePort } from "./ports.ts";
import { belay, ROOT, scratchFolder, until } from "./process.ts";
import { startWorkerd } from "./workerd.ts";

export const newAppName = () => `test-${randomUUID().slice(0, 8)}`;

/** A client for an app's API. */
export function clientFor(url, { BELAY_API_TOKEN, BELAY_SECRET }) {
  const request = (path, body = undefined, headers = {}) =>
    fetch(`${url}/v1${path}`, {
      // A killed server leaves dead connections in the pool.
      headers: { authorization: `Bearer ${BELAY_API_TOKEN}`, connection: "close", ...headers },
      ...(body && { method: "POST", body: JSON.stringify(body) }),
    });
  async function api(path, body = undefined, headers = {}) {
    const response = await request(path, body, headers);
    if (!response.ok) throw new Error(`${path}: ${response.status} ${await response.text()}`);
    return response.json();
  }
  const runWhen = (id, check, timeoutMs = 120_000) =>
    until(async () => {
      const run = await api(`/runs/${id}`);
      return check(run) && run;
    }, timeoutMs);
  const link = ({ id }, person) =>
    linkFor({ publicUrl: url, secret: BELAY_SECRET }, { approvalId: id, person });
  return {
    request,
    api,
    runWhen,
    link,
    /** A sync also begins the schedules, so it is refused while the store is down. */
    sync: () =>
      until(async () => {
        const response = await request("/sync", {});
        if (response.ok || response.status === 503) return response.ok;
        throw new Error(`/sync: ${response.status} ${await response.text()}`);
      }),
    start: async (agent, input = "Go.", context = undefined) =>
      (await api("/runs", { agent, input, context })).id,
    ended: (id) => runWhen(id, (run) => run.endedAt),
    trace: async (id) =>
      (await (await request(`/runs/${id}/trace`)).text())
        .trimEnd()
        .split("\n")
        .map((line) => JSON.parse(line)),
    /** The run's open approval, once it has parked on it. */
    async approvalOf(id) {
      const run = await runWhen(id, ({ waiting, endedAt }) => waiting?.for === "approval" || endedAt);
      if (run.endedAt) throw new Error(`The run ended first: ${JSON.stringify(run)}`);
      return (await api("/approvals")).items.find((approval) => approval.runId === id);
    },
    approve: (approval, person) =>
      fetch(link(approval, person), {
        method: "POST",
        body: new URLSearchParams({ decision: "approve", digest: approval.digest }),
      }),
  };
}

/** A real process that serves one of test/e2e/apps, on Node or on workerd. It can be killed and started again. */
export async function deploy(appFile, given, host = "node") {
  const folder = scratchFolder();
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const config = join(ROOT, "test/e2e/apps", appFile);
  // A folder named like the app holds the files of its project.
  const projectFiles = config.replace(/\.ts$/, "");
  if (existsSync(projectFiles)) cpSync(projectFiles, folder.path, { recursive: true });
  const env = {
    BELAY_API_TOKEN: randomUUID(),
    BELAY_SECRET: randomUUID(),
    BELAY_PUBLIC_URL: url,
    BELAY_DATA_DIR: folder.path,
    ...given,
  };
  const client = clientFor(url, env);
  let server;

  async function onNode(all) {
    server = belay(["serve", "--config", config, "--port", String(port)], { env: all, cwd: folder.path });
    await server.printed(/Belay is listening/);
  }

  let bundle;
  async function onWorkerd(all) {
    bundle ??= await bundleApp(config, folder.path);
    server = await startWorkerd(bundle, all, { port });
  }

  const deployment = {
    ...client,
    url,
    env,
    server: () => server,
    async restart(changes = {}) {
      await (host === "node" ? onNode : onWorkerd)({ ...env, ...changes });
      if (env.INNGEST_BASE_URL) await client.sync();
    },
    kill: () => server.kill(),
    async stop() {
      await server?.kill();
      folder.remove();
    },
  };
  await deployment.restart().catch(async (error) => {
    await deployment.stop();
    throw error;
  });
  return deployment;
}

function bundleApp(config, folder) {
  const imports = `import { worker } from ${JSON.stringify(join(ROOT, "functions/worker.ts"))};\nimport app from ${JSON.stringify(config)};`;
  writeFileSync(join(folder, "worker.ts"), `${imports}\nexport default worker(app);\n`);
  cpSync(join(ROOT, "wrangler.toml"), join(folder, "wrangler.toml"));
  return bundleWorker(folder, ["worker.ts"], ROOT);
}
