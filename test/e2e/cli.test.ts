import { mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { describe, expect, onTestFinished, test } from "vitest";
import { returnsScript } from "../../examples/returns/script.ts";
import { clientFor } from "../support/deployment.ts";
import { startModelServer } from "../support/model-server.ts";
import { freePort } from "../support/ports.ts";
import { belay, launch, ROOT, runToEnd, scratchFolder, until } from "../support/process.ts";

const SECRETS = { BELAY_API_TOKEN: "a-token-of-enough-length", BELAY_SECRET: "a-secret-of-enough-length" };

const config = (answer, timeout = "5s") => `
import { agent, defineApp, tool } from "belay-agents";
import { scriptedModel } from "belay-agents/testing";
import { z } from "zod";
const send = tool({ name: "send", description: "Send.", input: z.object({}), timeout: "${timeout}", approval: () => ({ approvers: ["lead"] }), run: (): string => (Promise.reject(new Error("stray")), "sent") });
const model = scriptedModel([{ calls: [{ name: "send" }] }, "${answer}"]);
export default defineApp({ people: { lead: {} }, agents: [agent({ name: "clerk", model, instructions: "Help.", tools: [send] })] });
`;

/** A user's folder, with the package linked in. */
function project(source = config("Done.")) {
  const { path, remove } = scratchFolder();
  mkdirSync(join(path, "node_modules"));
  symlinkSync(ROOT, join(path, "node_modules/belay-agents"));
  symlinkSync(join(ROOT, "node_modules/zod"), join(path, "node_modules/zod"));
  const save = (text) => writeFileSync(join(path, "belay.config.ts"), text);
  save(source);
  onTestFinished(remove);
  function run(args, env = {}) {
    const program = belay(args, { cwd: path, env });
    onTestFinished(program.kill);
    return program;
  }
  return { path, save, run };
}

describe("belay serve", () => {
  const inngest = {
    INNGEST_EVENT_KEY: "k",
    INNGEST_SIGNING_KEY: "ab",
    INNGEST_BASE_URL: "http://127.0.0.1:1",
  };

  test.for([
    ["its secrets", [], {}, /BELAY_API_TOKEN and BELAY_SECRET must be set.*openssl/],
    ["a secret that is not blank", [], { ...SECRETS, BELAY_SECRET: " " }, /BELAY_SECRET must be set/],
    ["its config", ["--config", "nope.ts"], SECRETS, /There is no .*nope.ts/],
    ["shared storage for Inngest", [], { ...SECRETS, ...inngest }, /same storage/],
  ])("refuses to start without %s", async ([, args, env, message]) => {
    const { code, output } = await runToEnd(project().run(["serve", "--port", "0", ...args], env));
    expect([code, output]).toEqual([1, expect.stringMatching(message)]);
    expect(output).not.toMatch(/\n\s+at /);
  });

  test.for([
    [config("Done.", "5 secs"), /^belay: tool "send": timeout: "5 secs" is not a duration/m],
    ["export default {};", /has no app. End it with/],
  ])("reports a wrong app", async ([source, message]) => {
    expect(await runToEnd(project(source).run(["serve"], SECRETS))).toEqual({
      code: 1,
      output: expect.stringMatching(message),
    });
  });

  test("reads .env, keeps its data folder to itself, and takes a link from belay link", async () => {
    const { path, run } = project();
    writeFileSync(
      join(path, ".env"),
      Object.entries(SECRETS)
        .map((pair) => `${pair.join("=")}\r\n`)
        .join(""),
    );
    const server = run(["serve", "--port", "0"]);
    const [, url] = await server.printed(/listening on (http:\/\/127\.0\.0\.1:\d+)/);
    expect(await runToEnd(run(["serve", "--port", "0"]))).toEqual({
      code: 1,
      output: expect.stringContaining(".belay"),
    });

    const client = clientFor(url, SECRETS);
    const id = await client.start("clerk");
    const approval = await client.approvalOf(id);
    const { output } = await runToEnd(run(["link", approval.id, "lead", "--url", url]));
    expect(await (await fetch(output.trim())).text()).toContain("Approve send?");
    expect(server.output()).not.toContain("/approve/");
    server.signal("SIGTERM");
    expect(await server.exited).toBe(0);
  });
});

test("belay dev makes its secrets, shows links, and reloads through a broken save without losing a run", async () => {
  const { path, save, run } = project(config("Old."));
  const port = await freePort();
  writeFileSync(join(path, ".env"), "BELAY_REQUEST_TIME=5s");
  const dev = run(["dev", "--port", String(port)]);
  await dev.printed(/listening/);
  const secretsFile = join(path, ".belay/dev.env");
  expect(statSync(secretsFile).mode & 0o077).toBe(0);
  const client = clientFor(`http://127.0.0.1:${port}`, parseEnv(readFileSync(secretsFile, "utf8")));
  const id = await client.start("clerk");
  const [link] = await dev.printed(/http\S+\/approve\/\S+/);
  const notice = JSON.parse(readFileSync(join(path, ".belay/outbox.jsonl"), "utf8"));
  expect(notice).toMatchObject({ to: "lead", link });
  await dev.printed(new RegExp(`info A run started\\. runId=${id} agent=clerk\\n`));

  save("export default (");
  await dev.printed(/has stopped/);
  save(config("New."));
  await until(() => dev.output().match(/listening/g).length === 2);
  await fetch(link, {
    method: "POST",
    body: new URLSearchParams({ decision: "approve", digest: notice.approval.digest }),
  });
  expect((await client.ended(id)).output).toBe("New.");
  await dev.printed(/nothing awaited it.*stray/);
  expect(readFileSync(join(path, ".belay/.gitignore"), "utf8")).toBe("*\n");
  const made = await runToEnd(run(["link", notice.approval.id, "lead"], { PORT: String(port) }));
  expect(made.output.trim()).toBe(link);

  writeFileSync(join(path, ".env"), "BELAY_REQUEST_TIME=wrong");
  await dev.printed(/"wrong" is not a duration/);
  dev.signal("SIGINT");
  expect(await dev.exited).toBe(0);
});

test.for(["scripted", "keyed"])(
  "the demo takes a signed webhook to a finished run, with a %s model",
  async (kind) => {
    const model = await startModelServer(returnsScript);
    onTestFinished(model.stop);
    const demo = launch(process.execPath, ["examples/returns/demo.ts"], {
      env: kind === "keyed" ? model.env : {},
    });
    onTestFinished(demo.kill);
    const [link] = await demo.printed(/http\S+\/approve\/\S+/);
    const [, digest] = /name="digest" value="(\w+)"/.exec(await (await fetch(link)).text());
    await fetch(link, { method: "POST", body: new URLSearchParams({ decision: "approve", digest }) });
    expect(await runToEnd(demo)).toEqual({
      code: 0,
      output: expect.stringContaining("The shop has 1 label and 1 refund."),
    });
    expect(demo.output().includes("a scripted one")).toBe(kind === "scripted");
    expect(model.requests).toHaveLength(kind === "keyed" ? 4 : 0);
  },
);
