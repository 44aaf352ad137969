import { scriptedModel, testApp, withModel } from "belay-agents/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { startGitHub } from "../../examples/triage/github.ts";
import { triageScript } from "../../examples/triage/script.ts";
import { launch, runToEnd } from "../support/process.ts";

async function triage(account = undefined) {
  const github = await startGitHub(account);
  for (const [name, value] of Object.entries({ ...github.env, GITHUB_LOGIN: account?.login }))
    vi.stubEnv(name, value);
  // The config reads the environment as it loads.
  vi.resetModules();
  const { default: config } = await import("../../examples/triage/belay.config.ts");
  const app = await testApp(withModel(config, scriptedModel(triageScript)));
  github.deliver = (request) => app.fetch("/hooks/github", request);
  onTestFinished(async () => {
    await app.close();
    github.stop();
    vi.unstubAllEnvs();
  });
  const ended = async (reply) => app.settled((await (await reply).json()).id);
  return { github, app, ended };
}

test.for([
  ["an app", undefined, "bots"],
  ["a person's token", { login: "sam", type: "User" }, "self"],
])("as %s, it labels and answers, and its own comment starts nothing", async ([, account, by]) => {
  const { github, app, ended } = await triage(account);
  expect((await ended(github.openIssue("mara", "A PDF?", "How?"))).status).toBe("succeeded");
  expect(github.issues[0].labels).toEqual([{ name: "question" }]);
  expect(github.comments).toMatchObject([{ body: expect.stringContaining("topo export --pdf") }]);

  await ended(github.comment(github.issues[0], "mara", "That worked."));
  expect(github.comments).toHaveLength(3);
  expect((await (await app.api("/v1/deliveries")).json()).items.toReversed()).toMatchObject([
    { trigger: { topic: "issues" }, outcome: "started" },
    { trigger: { topic: "issues" }, outcome: "filtered", by: "topics" },
    { trigger: { topic: "issue_comment" }, outcome: "filtered", by },
    { trigger: { topic: "issue_comment" }, outcome: "started" },
    { trigger: { topic: "issue_comment" }, outcome: "filtered", by },
  ]);
  expect((await (await app.api("/v1/runs")).json()).items).toHaveLength(2);
});

test("a comment whose reply is lost is looked up, and not posted twice", async () => {
  const { github, ended } = await triage();
  github.losesReplies = true;
  const { report } = await ended(github.openIssue("mara", "It crashes", "On start."));
  expect(report.done).toMatchObject([{ tool: "add_label" }, { tool: "comment", confirmedBy: "reconcile" }]);
  expect(github.comments).toHaveLength(1);
});

test("the demo runs with no key, and says that its model is scripted", async () => {
  expect(await runToEnd(launch(process.execPath, ["examples/triage/demo.ts"]))).toEqual({
    code: 0,
    output: expect.stringMatching(/a scripted one.*add_label.*filtered by bots/s),
  });
});
