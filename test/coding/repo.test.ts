import { chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { agent, tool } from "belay-agents";
import { gitRepo } from "belay-agents/coding";
import { scriptedModel } from "belay-agents/testing";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { calls } from "../support/apps.ts";
import { appOf, folder, isRunning, newRepository } from "./setup.ts";

const FILES = { "README.md": "# Topo\n", "src/grade.js": "export const grade = 5;\n", "old.txt": "old\n" };
const WRITE = ["repo_write", { path: "new.txt", text: "new\n" }];
const COMMIT = ["commit", { branch: "belay/fix", message: "Fix it" }];

/** An ordinary agent with the repository's tools, on a scripted model that makes these turns of calls. */
async function editor(
  turns,
  { repository = newRepository(FILES), tools = (repo) => [repo.commit()], base = undefined } = {},
) {
  const repo = gitRepo({ path: repository.path, base });
  let results;
  const model = scriptedModel((request) => {
    results = request.results;
    return turns[request.turn - 1] ? calls(...turns[request.turn - 1]) : "Done.";
  });
  const app = await appOf([
    agent({ name: "coder", model, instructions: "", use: [repo.tools()], tools: tools(repo) }),
  ]);
  return { ...app, ...repository, results: () => results, go: () => app.run("coder", "Fix it.") };
}

describe("an ordinary agent", () => {
  test("lists, reads, searches and edits the tree, and sees its own changes", async () => {
    const app = await editor([
      [
        WRITE,
        ["repo_edit", { path: "src/grade.js", old: "5", new: "6" }],
        ["repo_delete", { path: "old.txt" }],
      ],
      ["repo_list", ["repo_read", { path: "src/grade.js" }], ["repo_search", { text: "GRADE =" }]],
    ]);
    await app.go();
    expect(app.results().slice(3)).toEqual([
      "README.md\nnew.txt\nsrc/grade.js",
      "1\texport const grade = 6;",
      "src/grade.js:1:export const grade = 6;",
    ]);
    expect(app.git("status", "--porcelain")).toBe("");
  });

  test("can't leave the tree, or write into .git", async () => {
    const write = (path) => [["repo_write", { path, text: "x" }]];
    const app = await editor([write("../out.txt"), write(".git/config"), [["repo_read", { path: "src" }]]]);
    const run = await app.go();
    expect(app.results()).toEqual(
      [/is not a path here/, /Invalid path/, /There is no file src/].map((pattern) =>
        expect.stringMatching(pattern),
      ),
    );
    expect((await app.api(`/v1/runs/${run.id}/artifacts/changes.patch`)).status).toBe(404);
  });

  test("works on a shallow clone, from the base that is named", async () => {
    const [origin, clone] = [newRepository(FILES), newRepository()];
    origin.commit({ "second.txt": "2\n" });
    clone.git("fetch", "--depth=1", `file://${origin.path}`, "main:release");
    const app = await editor([[WRITE], [COMMIT]], { repository: clone, base: "release" });
    await app.go();
    await app.answer("approve");
    expect(app.git("ls-tree", "--name-only", "belay/fix")).toBe(
      "README.md\nnew.txt\nold.txt\nsecond.txt\nsrc",
    );
  });
});

describe("a commit", () => {
  test("is of the approved diff, on the pinned base, and leaves the checkout, index and hooks alone", async () => {
    const app = await editor([
      [["repo_write", { path: ".gitattributes", text: "* -diff\n" }], WRITE],
      [COMMIT],
    ]);
    const base = app.git("rev-parse", "HEAD");
    const { id } = await app.go();
    const { preview } = await app.asked();
    expect(preview.text).toContain("+++ b/new.txt\n@@ -0,0 +1 @@\n+new\n");
    const { items } = await (await app.api(`/v1/runs/${id}/artifacts`)).json();
    expect(preview.summary).toContain(items.find(({ path }) => path === "changes.patch").sha256);

    app.commit({ "later.txt": "later\n" });
    writeFileSync(join(app.path, "README.md"), "staged\n");
    app.git("add", "README.md");
    const ran = join(folder(), "ran");
    mkdirSync(join(app.path, ".git/hooks"), { recursive: true });
    for (const hook of ["pre-commit", "reference-transaction", "post-checkout"]) {
      writeFileSync(join(app.path, ".git/hooks", hook), `#!/bin/sh\ntouch ${ran}\n`);
      chmodSync(join(app.path, ".git/hooks", hook), 0o755);
    }
    const index = readFileSync(join(app.path, ".git/index"));

    const run = await app.answer("approve");
    expect(existsSync(ran)).toBe(false);
    expect(readFileSync(join(app.path, ".git/index"))).toEqual(index);
    expect(app.git("status", "--porcelain", "--branch")).toBe("## main\nM  README.md");
    expect(app.git("rev-parse", "belay/fix^")).toBe(base);
    expect(app.git("diff", "--name-only", base, "belay/fix")).toBe(".gitattributes\nnew.txt");
    expect(run.report.done[0].evidence).toContain(app.git("rev-parse", "belay/fix"));
    app.git("fsck", "--strict");
  });

  test("whose reply is lost is found, and not made again", async () => {
    const losesReply = (commit) => ({
      ...commit,
      async run(...args) {
        await commit.run(...args);
        throw new Error("The reply was lost.");
      },
    });
    const app = await editor([[WRITE], [COMMIT]], {
      tools: (repo) => [losesReply(repo.commit({ approval: false }))],
    });
    const { report } = await app.go();
    expect(report.done).toMatchObject([
      { confirmedBy: "reconcile", evidence: expect.stringContaining(app.git("rev-parse", "belay/fix")) },
    ]);
  });

  test("is refused with no change, a bad name, or a branch that exists", async () => {
    const to = (branch) => [["commit", { branch, message: "Fix it" }]];
    const app = await editor([[COMMIT], [WRITE], to("a..b"), to("main")]);
    const before = app.git("for-each-ref");
    expect((await app.go()).status).toBe("succeeded");
    expect(app.results()).toEqual(
      [/Nothing has changed/, /Done/, /can't be a branch's name/, /exists already/].map((pattern) =>
        expect.stringMatching(pattern),
      ),
    );
    expect(app.git("for-each-ref")).toBe(before);
  });
});

describe("a command", () => {
  async function result(argv, options = undefined) {
    const check = (repo) =>
      tool({
        name: "check",
        description: "Check.",
        effect: "read",
        input: z.object({}),
        run: (_, call) => repo.run(call, argv, options),
      });
    const app = await editor([[WRITE], ["check"]], { tools: (repo) => [check(repo)] });
    const run = await app.go();
    expect(await app.file(run.id, "changes.patch")).not.toContain("litter");
    return app.results()[1];
  }

  test("runs on the changed tree, with the given environment, and its arguments stay text", async () => {
    const script = 'cat new.txt; echo "$1 $GIVEN $VITEST"; git status --short; touch litter; exit 4';
    expect(JSON.parse(await result(["sh", "-c", script, "sh", "$(id)"], { env: { GIVEN: "yes" } }))).toEqual({
      ok: false,
      exitCode: 4,
      timedOut: false,
      output: "new\n$(id) yes \n A new.txt\n",
    });
  });

  test("is killed at its timeout, with what it started, and its output is bounded", async () => {
    const script = "setsid sleep 300 & echo $!; seq 100000; sleep 300";
    const { output, ...rest } = JSON.parse(await result(["sh", "-c", script], { timeout: "1500ms" }));
    expect(rest).toEqual({ ok: false, exitCode: null, timedOut: true });
    expect(output).toMatch(/^\d+\n1\n2\n.*characters are left out.*\n100000\n$/s);
    expect(output.length).toBeLessThan(20_100);
    expect(isRunning(Number.parseInt(output, 10))).toBe(false);
  });

  test("that is missing is an error", async () => {
    expect(await result(["no-such-program"])).toMatch(/"no-such-program" could not be started/);
  });
});
