// Several agents, items or repositories in one run: whose work is whose.
import { workflow } from "belay-agents";
import { acpAgent, gitRepo } from "belay-agents/coding";
import { expect, test } from "vitest";
import { appOf, newRepository, scriptedAgent } from "./setup.ts";

const writesOrLooks = async (a) => {
  await (a.prompt.includes("look") ? a.released() : a.write(/\w+\.txt/.exec(a.prompt)[0], "x\n"));
  await a.cost(0);
};

/** Runs a workflow to its end. The lead approves every commit. */
async function flow(run, { files = undefined, script = undefined } = {}) {
  const repository = newRepository(files);
  const repo = gitRepo({ path: repository.path });
  const { program, release } = scriptedAgent(script ?? writesOrLooks);
  const coder = acpAgent({ name: "coder", repo, ...program });
  const commit = repo.commit({ approval: { approvers: ["lead"] } });
  const helpers = (step) => ({
    write: (name) => step.agent(name, coder, `${name}.txt`),
    look: () => step.agent("look", coder, "look"),
    commit: (branch) => step.tool(commit, { branch, message: "Fix it" }),
    list: () => step.run("list", async (run) => (await repo.run(run, ["ls"])).output),
  });
  const app = await appOf([
    coder,
    workflow({
      name: "flow",
      tools: [commit],
      budget: { usd: 10 },
      run: (_, step) => run(step, helpers, { release, ...repository }),
    }),
  ]);
  return { ...repository, run: await app.ended(await app.start("flow"), { approveAs: "lead" }) };
}

test("each item builds on the workflow's work, and commits none of another item's", async () => {
  const { run, git } = await flow(async (step, on) => {
    await on(step).write("shared");
    await step.each("issues", ["a", "b", "c"], { concurrency: 2 }, async (name, step) => {
      await on(step).write(name);
      return on(step).commit(name);
    });
    const [{ value }] = await step.each("checks", ["ls"], {}, (_, step) => on(step).list());
    return value;
  });
  expect(run).toMatchObject({ status: "succeeded", output: "README.md\nshared.txt\n" });
  for (const name of ["a", "b", "c"])
    expect(git("diff", "--name-only", "main", name)).toBe(`${name}.txt\nshared.txt`);
});

test("a commit that would leave out its items' work is refused", async () => {
  const { run, branches } = await flow(async (step, on) => {
    await on(step).write("shared");
    await step.each("issues", ["a"], {}, (name, step) => on(step).write(name));
    return on(step).commit("all");
  });
  expect(run).toMatchObject({ status: "failed", reason: expect.stringContaining("Commit within each item") });
  expect(branches()).toEqual(["main"]);
});

test("of two agents that change the same work at once, the later fails", async () => {
  const { run } = await flow((step, on) => Promise.all([on(step).write("a"), on(step).write("b")]));
  expect(run).toMatchObject({
    status: "failed",
    reason: expect.stringContaining("changes.patch was changed by another while it worked"),
  });
});

test("an agent that only looks does not undo the work of one that ends before it", async () => {
  const { run } = await flow(async (step, on, { release }) => {
    const looking = on(step).look();
    await on(step).write("a");
    await step.run("release", release);
    await looking;
    return on(step).list();
  });
  expect(run).toMatchObject({ status: "succeeded", output: "README.md\na.txt\n" });
});

test("two bases under one name are refused", async () => {
  const { run } = await flow(async (step, on, { path, git }) => {
    await step.run("branch", () => git("branch", "release"));
    await on(step).list();
    return step.run("other", (run) => gitRepo({ path, base: "release" }).diff(run));
  });
  expect(run).toMatchObject({ status: "failed", reason: expect.stringContaining("a name of its own") });
});

test("a folder that only lies within a repository is refused", async () => {
  const { run } = await flow((step, _, { path, commit }) =>
    step.run("diff", (run) => {
      commit({ "app/a.txt": "a\n" });
      return gitRepo({ path: `${path}/app` }).diff(run);
    }),
  );
  expect(run).toMatchObject({ status: "failed", reason: expect.stringContaining("is not the top") });
});

test("the commit is the agent's tree exactly, whatever its names, line ends and kinds of file", async () => {
  const files = { "crlf.txt": "a\r\nb\r\n", file: "f\n", "dir/x": "x\n", "to-link": "l\n", "no-eol": "n" };
  const script = async (a) => {
    for (const name of ["tab\there", "new\nline", 'q"uo\\te', "-rf", " space ", ":(glob)*", "e\u0301"])
      await a.write(name, name);
    a.shell(String.raw`printf 'a\r\nc\r\n' > crlf.txt; printf m > no-eol; touch empty "$(printf 'caf\351')"
      rm -r file dir to-link; mkdir file; echo f > file/f; echo x > dir; ln -s /etc/hostname to-link`);
    await a.say(a.shell("git add --all; git write-tree").trim());
  };
  const { run, git } = await flow(
    async (step, on) => {
      const tree = await on(step).write("all");
      await on(step).commit("odd");
      return tree;
    },
    { files, script },
  );
  expect(run).toMatchObject({ status: "succeeded", output: git("rev-parse", "odd^{tree}") });
});
