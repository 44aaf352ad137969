import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { defineApp } from "belay-agents";
import { acpAgent, gitRepo } from "belay-agents/coding";
import { testApp } from "belay-agents/testing";
import { onTestFinished } from "vitest";
import { eventually, PEOPLE } from "../support/apps.ts";
import { scratchFolder } from "../support/process.ts";

export function folder() {
  const { path, remove } = scratchFolder();
  onTestFinished(remove);
  return path;
}

/** A real repository with one commit on main. */
export function newRepository(files = { "README.md": "# Topo\n" }) {
  const path = folder();
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  const git = (...args) =>
    execFileSync("git", [...identity, ...args], {
      cwd: path,
      env,
      encoding: "utf8",
      stdio: "pipe",
    }).trimEnd();
  function commit(files) {
    for (const [name, data] of Object.entries(files)) {
      mkdirSync(dirname(join(path, name)), { recursive: true });
      writeFileSync(join(path, name), data);
    }
    git("add", "--all");
    git("commit", "--message", "Add files");
  }
  git("init", "--initial-branch=main");
  commit(files);
  return { path, git, commit, branches: () => git("branch", "--format=%(refname:short)").split("\n") };
}

/** The scripted ACP agent. `script` runs in its process, and so sees only its argument, which has `data`. */
export function scriptedAgent(script, data = undefined) {
  const path = folder();
  writeFileSync(
    join(path, "script.mjs"),
    `export default ${script};\nexport const data = ${JSON.stringify(data)};`,
  );
  const logFile = join(path, "log.jsonl");
  const logged = (kind) =>
    (existsSync(logFile) ? readFileSync(logFile, "utf8").split("\n").slice(0, -1) : [])
      .map((line) => JSON.parse(line))
      .flatMap((line) => (line.kind === kind ? [line.value] : []));
  return {
    program: {
      command: process.execPath,
      args: [fileURLToPath(new URL("scripted-agent.ts", import.meta.url)), path],
    },
    logged,
    release: () => writeFileSync(join(path, "release"), ""),
    /** Its processes that still run, and its worktrees that still exist. */
    leftovers: () => [...logged("pid").filter(isRunning), ...logged("cwd").filter(existsSync)],
  };
}

export function isRunning(pid) {
  try {
    // One that is dead but not yet reaped is listed with a Z.
    return !execFileSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).includes("Z");
  } catch (error) {
    if (error.status === 1) return false;
    throw error;
  }
}

export async function appOf(agents, options = undefined) {
  const app = await testApp(defineApp({ people: PEOPLE, agents }), options);
  onTestFinished(app.close);
  const asked = () =>
    eventually(async () => {
      const [approval, ...others] = await app.approvals();
      if (!approval || others.length > 0) throw new Error("Expected exactly one open approval.");
      return approval;
    });
  return {
    ...app,
    asked,
    start: async (agent = "coder") =>
      (await (await app.api("/v1/runs", { agent, input: "Fix it." })).json()).id,
    file: async (id, path) => (await app.api(`/v1/runs/${id}/artifacts/${path}`)).text(),
    events: async (id) => (await app.trace(id)).flatMap(({ event }) => event ?? []),
    /** Waits for a run's end. With `approveAs`, that person approves all that is asked meanwhile. */
    ended: (id, { approveAs = undefined } = {}) =>
      eventually(async () => {
        const [approval] = approveAs ? await app.approvals() : [];
        if (approval) await app.decide(approval, "approve", { by: approveAs });
        const run = await (await app.api(`/v1/runs/${id}`)).json();
        if (!run.endedAt) throw new Error("The run has not ended.");
        return run;
      }, 50_000),
    /** Decides the only open approval, and waits for its run to settle. */
    async answer(decision, options = undefined) {
      const approval = await asked();
      await app.decide(approval, decision, options);
      return app.settled(approval.runId);
    },
  };
}

/** An in-memory app whose one agent, "coder", is the scripted ACP agent on a new repository. */
export async function coder(script, { data = undefined, files = undefined, ...options } = {}) {
  const repository = newRepository(files);
  const agent = scriptedAgent(script, data);
  const repo = gitRepo({ path: repository.path });
  const app = await appOf([acpAgent({ name: "coder", repo, ...agent.program, ...options })]);
  return { ...app, ...agent, repository, go: () => app.run("coder", "Fix it.") };
}
