// Qwen Code, as published, with a scripted model on loopback.
import { execFile } from "node:child_process";
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { acpAgent, gitRepo } from "belay-agents/coding";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startModelServer } from "../support/model-server.ts";
import { scratchFolder } from "../support/process.ts";
import { appOf, folder, newRepository } from "./setup.ts";

const SETTINGS = {
  privacy: { usageStatisticsEnabled: false },
  telemetry: { enabled: false },
  general: { enableAutoUpdate: false },
  // The stand-in takes only text as a tool's result, and no tool that lacks parameters.
  model: { generationConfig: { toolResultContentFormat: "string" } },
  tools: { exclude: ["get_goal", "list_agents"] },
};

const INSTALL_TIMEOUT_MS = 300_000;
const installed = scratchFolder();
beforeAll(async () => {
  cpSync(join(import.meta.dirname, "qwen"), installed.path, { recursive: true });
  const flags = ["--ignore-scripts", "--omit=optional", "--prefer-offline", "--no-audit", "--no-fund"];
  await promisify(execFile)("npm", ["ci", "--prefix", installed.path, ...flags], { cwd: installed.path });
}, INSTALL_TIMEOUT_MS);
afterAll(installed.remove);

test("Qwen Code edits a file under a rule, and runs a command after an approval that it was ended for", async () => {
  const model = await startModelServer(({ turn, instructions, messages }) => {
    const told = [instructions, ...messages.map(({ text }) => text)].join("\n");
    const [worktree] = /\/\S*belay-worktree-\w+\/tree/.exec(told);
    const write = { name: "write_file", input: { file_path: `${worktree}/a.txt`, content: "one\n" } };
    const copy = { name: "run_shell_command", input: { command: "cp a.txt b.txt", is_background: false } };
    const call = (told.includes("earlier session") ? [copy] : [write, copy])[turn - 1];
    return call ? { calls: [call] } : { text: "Copied." };
  });
  onTestFinished(model.stop);
  const HOME = folder();
  mkdirSync(join(HOME, ".qwen"));
  writeFileSync(join(HOME, ".qwen/settings.json"), JSON.stringify(SETTINGS));
  const app = await appOf([
    acpAgent({
      name: "coder",
      repo: gitRepo({ path: newRepository().path }),
      command: join(installed.path, "node_modules/.bin/qwen"),
      args: ["--acp"],
      sessionMode: "default",
      env: { HOME, OPENAI_BASE_URL: model.url, OPENAI_MODEL: "scripted" },
      secrets: { OPENAI_API_KEY: model.apiKey },
      approval: ({ kind }) => kind !== "edit",
      keepAlive: "1ms",
    }),
  ]);

  const waiting = await app.run("coder", "Write a.txt, and copy it.");
  expect(waiting).toMatchObject({ status: "waiting", reason: null });
  expect((await app.asked()).input).toMatchObject({ kind: "execute", input: { command: "cp a.txt b.txt" } });
  expect(await app.file(waiting.id, "changes.patch")).not.toContain("b.txt");

  const run = await app.answer("approve");
  expect(run).toMatchObject({
    status: "succeeded",
    output: "Copied.",
    usage: { usd: null, turns: 2, toolCalls: 2 },
  });
  expect(run.report.done).toMatchObject([{ input: { kind: "execute" }, approvedBy: ["operator"] }]);
  expect(await app.file(run.id, "changes.patch")).toContain("+++ b/b.txt\n@@ -0,0 +1 @@\n+one\n");
});
