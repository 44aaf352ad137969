// examples/factory on a real repository, with real test runs. The models and the ACP agents are scripted.
import { join } from "node:path";
import { agent, defineApp } from "belay-agents";
import { acpAgent, gitRepo } from "belay-agents/coding";
import { scriptedModel, withModel } from "belay-agents/testing";
import { expect, test } from "vitest";
import { factory } from "../../examples/factory/factory.ts";
import { FILES, HALF_A_FIX, ISSUE, THE_FIX } from "../../examples/factory/project.ts";
import { factoryScript } from "../../examples/factory/script.ts";
import { calls, eventually } from "../support/apps.ts";
import { ROOT } from "../support/process.ts";
import { appOf, newRepository, scriptedAgent } from "./setup.ts";

const BRANCH = "belay/issue-7";
const acp = (program) => (repo) => acpAgent({ name: "coder", repo, approval: false, ...program });
const writes = (...tries) =>
  scriptedAgent(async (a) => {
    for (const [path, text] of Object.entries(a.data[a.session - 1] ?? {})) await a.write(path, text);
    await a.say("Fixed. All tests pass.");
  }, tries);

/** Delivers the labelled issue, and resolves once the run has ended or asks a person. */
async function fixWith(makeCoder, coderScript = undefined) {
  const repository = newRepository(FILES);
  const repo = gitRepo({ path: repository.path });
  const reviews = [];
  const model = scriptedModel((turn) => {
    if (turn.instructions.startsWith("Review")) reviews.push(turn.messages);
    return turn.instructions.startsWith("Code") ? coderScript[turn.turn - 1] : factoryScript(turn);
  });
  const agents = factory({
    repo,
    coder: makeCoder(repo),
    tests: [process.execPath, "--test"],
    secret: "a-webhook-secret",
  });
  const app = await appOf(withModel(defineApp({ agents }), model).agents);
  const payload = { action: "labeled", issue: ISSUE, label: { name: "belay" } };
  const { id } = await (await app.deliver("github", payload, { topic: "issues" })).json();
  const rest = () =>
    eventually(async () => {
      const run = await (await app.api(`/v1/runs/${id}`)).json();
      expect(run.endedAt ?? (await app.approvals())[0]).toBeDefined();
      return run;
    }, 50_000);
  async function decide(decision) {
    await app.decide(await app.asked(), decision);
    return rest();
  }
  return { ...app, ...repository, id, reviews, decide, run: await rest() };
}

test("tests that fail lead to a repair, a clean review, an approval of the diff and one commit", async () => {
  const app = await fixWith(
    acp({ command: process.execPath, args: [join(ROOT, "examples/factory/scripted-coder.ts")] }),
  );
  expect(await app.file(app.id, "tests-0.log")).toContain("the-nose,-el-cap!");
  expect(await app.file(app.id, "tests-1.log")).toMatch(/pass 1\n.*fail 0/);
  expect(app.reviews).toHaveLength(1);
  expect(JSON.stringify(app.reviews)).toContain("join(");
  expect(JSON.stringify(app.reviews)).not.toMatch(/All tests pass|keep only letters|tests failed/);
  expect((await app.asked()).preview.text).toContain(`+${THE_FIX}`);
  expect(app.branches()).toEqual(["main"]);

  const run = await app.decide("approve");
  expect(run).toMatchObject({
    status: "succeeded",
    output: { branch: BRANCH, commit: app.git("rev-parse", BRANCH) },
  });
  expect(app.git("log", "--format=%s", `main..${BRANCH}`)).toBe(ISSUE.title);
  expect(app.git("show", `${BRANCH}:slug.mjs`)).toBe(THE_FIX.trim());
});

test("when the repairs run out, the run fails and nothing is committed", async () => {
  const coder = writes({ "slug.mjs": HALF_A_FIX });
  const { run, branches } = await fixWith(acp(coder.program));
  expect(run).toMatchObject({
    status: "failed",
    reason: expect.stringMatching(/after 2 repairs. The tests failed/),
  });
  expect(run.usage.usd).toBeNull();
  expect(coder.logged("prompt")).toHaveLength(3);
  expect(branches()).toEqual(["main"]);
});

test("an agent that claims success and changes nothing fails the run", async () => {
  const { run, branches } = await fixWith(acp(writes().program));
  expect(run).toMatchObject({ status: "failed", reason: expect.stringContaining("Nothing was changed.") });
  expect(branches()).toEqual(["main"]);
});

test("the reviewer's problems go back to the coder, and a denied diff is not committed", async () => {
  const coder = writes({ "slug.test.mjs": "" }, { ...FILES, "slug.mjs": THE_FIX });
  const app = await fixWith(acp(coder.program));
  expect(coder.logged("prompt")[1]).toContain("Leave the test as it was.");
  expect(await app.decide("deny")).toMatchObject({ status: "failed", report: { done: [] } });
  expect(app.branches()).toEqual(["main"]);
});

test("a coder's request reaches a person, and shows in the workflow's report", async () => {
  const coder = scriptedAgent(async (a) => {
    await a.ask("echo installed");
    await a.write("slug.mjs", a.data);
    await a.cost(0.4);
  }, THE_FIX);
  const app = await fixWith(acp({ ...coder.program, approval: true }));
  await eventually(async () => {
    const { report } = await (await app.api(`/v1/runs/${app.id}`)).json();
    expect(report.needsYou).toMatchObject([{ kind: "approval", tool: "coding_action" }]);
  });
  await app.decide("approve");
  const run = await app.decide("approve");
  expect(run.report.done.map(({ tool }) => tool).sort()).toEqual(["coding_action", "commit"]);
  expect(run.usage.usd).toBe(0.4);
});

test("a Belay agent takes the coder's place in one line", async () => {
  const app = await fixWith(
    (repo) => agent({ name: "coder", model: "gpt-5.5", instructions: "Code.", use: [repo.tools()] }),
    [calls(["repo_write", { path: "slug.mjs", text: THE_FIX }]), "Fixed."],
  );
  expect((await app.decide("approve")).status).toBe("succeeded");
  expect(app.git("show", `${BRANCH}:slug.mjs`)).toBe(THE_FIX.trim());
});
