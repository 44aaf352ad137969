// An issue becomes a commit, though the coder's first try is wrong and it says otherwise.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runDemo, webhookSecret } from "../support/run-demo.ts";
import { createProject, ISSUE } from "./project.ts";
import { factoryScript } from "./script.ts";

const folder = mkdtempSync(join(tmpdir(), "belay-factory-"));
process.on("exit", () => rmSync(folder, { recursive: true }));
const git = createProject(folder);

const { CODER } = process.env;
const scripted = {
  CODER: JSON.stringify([process.execPath, join(import.meta.dirname, "scripted-coder.ts")]),
  CODER_API_KEY: crypto.randomUUID(),
};

await runDemo({
  env: { REPO_PATH: folder, GITHUB_WEBHOOK_SECRET: webhookSecret(), ...(!CODER && scripted) },
  config: () => import("./belay.config.ts"),
  script: factoryScript,
  intro: `The repository is real, and temporary. The coder is ${CODER ?? "a scripted ACP agent, since CODER is not set"}.`,
  async play({ request, follow }) {
    const { status } = await follow(await request("factory", ISSUE));
    if (status === "succeeded") console.log(`\n${git("show", `belay/issue-${ISSUE.number}`)}`);
  },
});
