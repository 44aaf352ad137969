import { cpSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { parseEnv } from "node:util";
import { Webhook } from "standardwebhooks";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { returnsScript } from "../../examples/returns/script.ts";
import { startShop } from "../../examples/returns/shop.ts";
import { bundleWorker, NODE_ONLY } from "../support/bundle.ts";
import { clientFor } from "../support/deployment.ts";
import { startModelServer } from "../support/model-server.ts";
import { freePort } from "../support/ports.ts";
import { launch, ROOT, runToEnd, scratchFolder } from "../support/process.ts";

// Two installs serve every test: a project from `belay init`, on a tarball, and with
// TEST_GIT_INSTALL=1 one on a git URL.

/** For a git URL npm installs every dev dependency again, which takes minutes. */
const WITH_GIT = Boolean(process.env.TEST_GIT_INSTALL);
const INSTALL_TIMEOUT_MS = 600_000;
const NOT_IN_A_CLONE = /^(node_modules|dist|\.git|\.tools|\.belay|\.wrangler|\.env.*)$/;
/** How this machine reaches its registry. The rest of what `npm test` exports describes the checkout. */
const NPM_ACCESS = /^(npm_config_(registry|cache|userconfig|cafile)|(https?|no)_proxy|NODE_EXTRA_CA_CERTS)$/i;
const npmEnv = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => NPM_ACCESS.test(name))),
  npm_config_prefer_offline: "true",
  npm_config_audit: "false",
  npm_config_fund: "false",
  npm_config_update_notifier: "false",
};

const scratch = scratchFolder();
const [clone, fromGit, fromTarball] = ["clone", "from-git", "from-tarball"].map((name) =>
  join(scratch.path, name),
);
const bin = (project, name) => join(project, "node_modules/.bin", name);

async function succeed(cwd, command, ...args) {
  const { code, output } = await runToEnd(launch(command, args, { cwd, env: npmEnv }));
  if (code !== 0) throw new Error(`${command} ${args.join(" ")} failed:\n${output}`);
  return output;
}

function startIn(cwd, command, args, env = {}) {
  const program = launch(command, args, { cwd, env });
  onTestFinished(program.kill);
  return program;
}

async function installFromGit() {
  mkdirSync(fromGit);
  writeFileSync(join(fromGit, "package.json"), '{ "type": "module" }');
  const { dependencies } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  await succeed(fromGit, "npm", "install", `git+file://${clone}`, `zod@${dependencies.zod}`);
}

async function installFromTarball() {
  // Packing builds, so it happens in the copy: other tests are using the checkout's dist/.
  symlinkSync(join(ROOT, "node_modules"), join(clone, "node_modules"));
  const [tarball] = /^\S+\.tgz$/m.exec(await succeed(clone, "npm", "pack", "--silent"));
  await succeed(
    scratch.path,
    "node",
    "clone/dist/node/cli.js",
    "init",
    "made-here",
    "--from",
    `clone/${tarball}`,
  );
  // As on another machine.
  rmSync(join(clone, tarball));
  renameSync(join(scratch.path, "made-here"), fromTarball);
  // Two optional addons of the shell's, which Belay does not use, would be downloaded and compiled.
  await succeed(fromTarball, "npm", "install", "--ignore-scripts");
}

beforeAll(async () => {
  cpSync(ROOT, clone, { recursive: true, filter: (path) => !NOT_IN_A_CLONE.test(basename(path)) });
  const author = [
    "-c",
    "user.name=Test",
    "-c",
    "user.email=test@belay.example",
    "-c",
    "commit.gpgsign=false",
  ];
  for (const args of [["init"], ["add", "."], [...author, "commit", "--no-verify", "-m", "Copy"]]) {
    await succeed(clone, "git", ...args);
  }
  await Promise.all([WITH_GIT && installFromGit(), installFromTarball()]);
}, INSTALL_TIMEOUT_MS);
afterAll(scratch.remove, INSTALL_TIMEOUT_MS);

/** A folder inside a project, for one test. */
function folderWithReturnsApp(project) {
  const { path, remove } = scratchFolder(project);
  onTestFinished(remove);
  for (const file of ["belay.config.ts", "shop-client.ts", "worker.ts"]) {
    cpSync(join(ROOT, "examples/returns", file), join(path, file));
  }
  return path;
}

describe.for([["npm pack", fromTarball], ...(WITH_GIT ? [["a git URL", fromGit]] : [])])(
  "installed from %s",
  ([, project]) => {
    test("the belay command takes a signed webhook through an approval to one refund", async () => {
      const [shop, model] = await Promise.all([startShop(), startModelServer(returnsScript)]);
      onTestFinished(() => Promise.all([shop.stop(), model.stop()]));
      const env = {
        BELAY_API_TOKEN: "token",
        BELAY_SECRET: "secret",
        HELPDESK_SECRET: `whsec_${btoa("the helpdesk's own secret")}`,
        SHOP_URL: shop.url,
        ...model.env,
      };
      const server = startIn(
        folderWithReturnsApp(project),
        bin(project, "belay"),
        ["serve", "--port", "0"],
        env,
      );
      const [, url] = await server.printed(/listening on (\S+) /);

      const [body, now] = [JSON.stringify({ order: "A-1001", message: "Too long." }), new Date()];
      const headers = {
        "webhook-id": "ticket-1",
        "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
        "webhook-signature": await new Webhook(env.HELPDESK_SECRET).sign("ticket-1", now, body),
      };
      const { id } = await (await fetch(`${url}/hooks/helpdesk`, { method: "POST", headers, body })).json();
      const client = clientFor(url, env);
      const approval = await client.approvalOf(id);
      expect(shop.refunds).toEqual([]);
      await client.approve(approval, "lead");
      expect((await client.ended(id)).status).toBe("succeeded");
      expect(shop.refunds).toMatchObject([{ order: "A-1001", usd: 189 }]);

      server.signal("SIGTERM");
      expect(await server.exited).toBe(0);
    });

    test("its types take a right config, refuse a wrong one, and are sound themselves", async () => {
      const folder = folderWithReturnsApp(project);
      const right = readFileSync(join(folder, "belay.config.ts"), "utf8");
      writeFileSync(
        join(folder, "wrong.ts"),
        right.replace("({ usd }) => usd > 50", "({ eur }) => eur > 50"),
      );
      writeFileSync(
        join(folder, "entries.ts"),
        'export * from "belay-agents/node";\nexport * from "belay-agents/testing";\n',
      );
      const compilerOptions = {
        strict: true,
        noEmit: true,
        module: "nodenext",
        allowImportingTsExtensions: true,
        skipLibCheck: false,
        types: ["node"],
        typeRoots: [join(fromTarball, "node_modules/@types")],
      };
      writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions }));

      const { output } = await runToEnd(startIn(folder, bin(fromTarball, "tsc"), []));
      const inOtherPackages = /^\S*node_modules\/(?!belay-agents\/dist\/)/;
      const errors = output
        .split("\n")
        .filter((line) => /error TS/.test(line) && !inOtherPackages.test(line));
      expect(errors).toEqual([expect.stringMatching(/^wrong\.ts.*'eur' does not exist/)]);
    });
  },
);

describe("a new project", () => {
  test("type-checks and passes its test", async () => {
    await succeed(fromTarball, "npm", "run", "typecheck");
    expect(await succeed(fromTarball, "npm", "test")).toMatch(/pass 1\b/);
  });

  test("runs with no key, on a model that says it is scripted", async () => {
    const env = { ...npmEnv, PORT: String(await freePort()) };
    const dev = startIn(fromTarball, "npm", ["run", "dev"], env);
    const [, url] = await dev.printed(/listening on (\S+) /);
    expect(dev.output()).toContain("The model is a scripted one");

    const [, id] = await startIn(fromTarball, "npm", ["run", "send"], env).printed(/202 .*"id":"(.+?)"/);
    const [, link] = await dev.printed(/(http\S+\/approve\/\S+)\n/);
    const client = clientFor(url, parseEnv(readFileSync(join(fromTarball, ".env"), "utf8")));
    const { digest } = await client.approvalOf(id);
    await fetch(link, { method: "POST", body: new URLSearchParams({ decision: "approve", digest }) });
    expect(await client.ended(id)).toMatchObject({
      status: "succeeded",
      report: { done: [{ tool: "refund" }] },
    });

    await succeed(fromTarball, bin(fromTarball, "belay"), "eval", "add", id, "--url", url);
    expect(await succeed(fromTarball, "npm", "run", "eval")).toContain("3/3");
  });

  test("is never served on the scripted model", async () => {
    expect(await runToEnd(startIn(fromTarball, "npm", ["start"], { ...npmEnv, PORT: "0" }))).toEqual({
      code: 1,
      output: expect.stringContaining("Set OPENAI_API_KEY"),
    });
  });

  test("bundles for Workers, without the scripted model or anything else of Node's", async () => {
    const { files } = await bundleWorker(fromTarball, ["--secrets-file", ".env"]);
    expect(files).toContain("belay.config.ts");
    expect(files.filter((file) => NODE_ONLY.test(file))).toEqual([]);
  });

  test("can be made by an installed copy, which packs all of itself", async () => {
    await succeed(scratch.path, bin(WITH_GIT ? fromGit : fromTarball, "belay"), "init", "second");
    const contents = async (project) =>
      (await succeed(project, "tar", "-tzf", "vendor/belay-agents.tgz")).split("\n").sort();
    expect(await contents(join(scratch.path, "second"))).toEqual(await contents(fromTarball));
  });
});
