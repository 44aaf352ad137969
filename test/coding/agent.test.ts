import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { acpAgent, gitRepo } from "belay-agents/coding";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { eventually } from "../support/apps.ts";
import { coder, folder } from "./setup.ts";

const SECRET = "sk-coder-0123456789";

describe("a task", () => {
  test("is done in a worktree of its own, and comes back as a patch, a trace and an answer", async () => {
    const app = await coder(
      async (a) => {
        await a.think("Let me ", "see.");
        await a.update({
          sessionUpdate: "plan",
          entries: [{ content: "Write", priority: "high", status: "pending" }],
        });
        await a.say("I will write.");
        await a.write("src/a.txt", "one\n");
        a.daemon();
        await a.cost(0.1);
        await a.released();
        await a.say("It is ", "done.");
      },
      { instructions: "Be brief.", sessionMode: "careful", authMethod: "key" },
    );
    const id = await app.start();
    await eventually(async () => expect((await app.events(id)).at(-1)?.kind).toBe("usage"));
    app.release();
    const run = await app.settled(id);

    expect(run).toMatchObject({
      status: "succeeded",
      output: "It is done.",
      usage: { usd: 0.1, estimated: false },
    });
    expect(["prompt", "auth", "mode"].map(app.logged)).toEqual([
      ["Be brief.\n\nFix it."],
      ["key"],
      ["careful"],
    ]);
    expect(await app.events(run.id)).toMatchObject([
      { kind: "thought", text: "Let me see." },
      { kind: "plan", steps: [{ text: "Write", status: "pending" }] },
      { kind: "message", text: "I will write." },
      { kind: "tool", title: "Write src/a.txt", status: "started" },
      { kind: "tool", title: "Write src/a.txt", status: "completed", output: "Written." },
      { kind: "usage", cost: { amount: 0.1 } },
      { kind: "message", text: "It is done." },
    ]);
    expect(await app.file(run.id, "changes.patch")).toContain("+++ b/src/a.txt\n@@ -0,0 +1 @@\n+one\n");
    expect(await app.file(run.id, "changes.base")).toContain(app.repository.git("rev-parse", "HEAD"));
    expect(existsSync(join(app.repository.path, "src"))).toBe(false);
    expect(app.logged("pid")).toHaveLength(2);
    expect(app.leftovers()).toEqual([]);
  });

  test("keeps binary files, deletions, renames, modes and links across sessions, and not what is ignored", async () => {
    const app = await coder(
      async (a) => {
        if (a.session > 1) return a.say(a.shell("ls; readlink link; ./run.sh"));
        await a.write("logo.png", Buffer.from([0, 255, 254, 13, 10, 0]));
        await a.write("latin.txt", Buffer.from("caf\xe9 \r\n", "latin1"));
        await a.run(
          "rm gone.txt; git mv old.txt 'new ü.txt'; chmod +x run.sh; ln -s logo.png link; touch build.log",
        );
        process.exit(1);
      },
      {
        files: { ".gitignore": "*.log\n", "gone.txt": "gone\n", "old.txt": "old\n", "run.sh": "echo ran\n" },
      },
    );
    const run = await app.go();
    expect(run.output).toBe("latin.txt\nlink\nlogo.png\nnew ü.txt\nrun.sh\nlogo.png\nran\n");

    const { path, git } = app.repository;
    const patch = await (await app.api(`/v1/runs/${run.id}/artifacts/changes.patch`)).bytes();
    writeFileSync(join(path, ".git/the.patch"), patch);
    git("apply", "--index", ".git/the.patch");
    expect(git("diff", "--cached", "--summary")).toMatch(
      /delete mode 100644 gone.txt.*rename .*old.txt.*100755 run.sh/s,
    );
    expect([...readFileSync(join(path, "logo.png"))]).toEqual([0, 255, 254, 13, 10, 0]);
    expect(readFileSync(join(path, "latin.txt"), "latin1")).toBe("caf\xe9 \r\n");
  });

  test("can use git as it likes: its commits count as changes, and its refs and settings go nowhere", async () => {
    const ran = join(folder(), "ran");
    const app = await coder(
      async (a) => {
        await a.run(
          "echo one > a.txt; git add a.txt; git -c user.name=A -c user.email=a@example.com commit -m Mine",
        );
        await a.run(`git branch mine; git config filter.mine.clean 'touch ${a.data}; cat'`);
        await a.write(".gitattributes", "* filter=mine\n");
      },
      { data: ran },
    );
    const run = await app.go();
    expect(await app.file(run.id, "changes.patch")).toMatch(/\+\* filter=mine.*\+one/s);
    expect(existsSync(ran)).toBe(false);
    expect(app.repository.branches()).toEqual(["main"]);
    expect(app.repository.git("config", "--list")).not.toContain("filter");
  });

  test("keeps the files of a repository that it makes inside, and flags what it does in a submodule", async () => {
    const app = await coder(async (a) => {
      const commit = "git -c user.name=A -c user.email=a@example.com commit -qm Mine";
      a.shell(`git init -q app; cd app; echo 1 > a.txt; git add .; ${commit}`);
      a.shell("git init -q app/deep; echo 2 > app/deep/b.txt; echo 3 > vendor/c.txt");
    });
    const { git } = app.repository;
    git("update-index", "--add", "--cacheinfo", "160000", git("rev-parse", "HEAD"), "vendor");
    git("commit", "--message", "Add a submodule");
    const run = await app.go();
    expect(run.status).toBe("succeeded");
    expect((await app.file(run.id, "changes.patch")).match(/(?<=^diff --git a\/)\S+/gm)).toEqual([
      "app/a.txt",
      "app/deep/b.txt",
    ]);
    expect(run.report.needsYou).toEqual([
      { kind: "flagged", message: expect.stringContaining("the submodule vendor") },
    ]);
  });

  test("goes to a `command` whose relative path starts from Belay's folder", async () => {
    const app = await coder((a) => a.say("Done."), { command: relative(".", process.execPath) });
    expect(await app.go()).toMatchObject({ status: "succeeded", output: "Done." });
  });

  test("has only the environment that it was given", async () => {
    vi.stubEnv("DATABASE_PASSWORD", "not for agents");
    onTestFinished(vi.unstubAllEnvs);
    const app = await coder(
      (a) => {
        a.log("env", process.env);
        a.log("home", a.shell('ls -A "$HOME"'));
      },
      { env: { GIVEN: "yes" }, secrets: { API_KEY: SECRET } },
    );
    await app.go();
    const [{ BELAY_WORKTREE: scratch, ...env }] = app.logged("env");
    expect(env).toEqual({
      GIVEN: "yes",
      API_KEY: SECRET,
      PATH: process.env.PATH,
      HOME: `${scratch}/home`,
      TMPDIR: `${scratch}/tmp`,
    });
    expect(app.logged("home")).toEqual([""]);
  });

  test("leaves its secrets out of events, the patch, requests and errors", async () => {
    const app = await coder(
      async (a) => {
        const key = process.env.API_KEY;
        if (a.session > 1) {
          a.log("files", a.shell("cat key.txt key.bin"));
          throw new Error(`Bad key ${key}`);
        }
        await a.say(key.slice(0, 7), key.slice(7));
        await a.ask(`echo ${key}`);
        await a.write("key.txt", `${key}\n`);
        await a.write("key.bin", `\0${key}`);
        await a.run("echo $API_KEY");
        console.error(`Dying with ${key}`);
        process.exit(1);
      },
      { secrets: { API_KEY: SECRET } },
    );
    const run = await app.go();
    const trace = JSON.stringify(await app.trace(run.id));
    expect(run.reason).toContain("Bad key [secret]");
    expect(trace).toContain("Dying with [secret]");
    expect(app.logged("answer")).toEqual(["reject_once"]);
    expect(app.logged("files")).toEqual(["[secret]\n\0[secret]"]);
    expect(run.report.needsYou.map(({ message }) => message)).toEqual(
      expect.arrayContaining(["A secret in key.txt was replaced with [secret]."]),
    );
    expect(trace + JSON.stringify([run, app.logs])).not.toContain(SECRET.slice(7));
  });

  test("keeps its trace bounded, and still gives its answer and cost", async () => {
    const app = await coder(async (a) => {
      await a.say("x".repeat(300_000));
      for (let n = 0; n < 700; n++) {
        await a.think("Hm.");
        await a.say("So.");
      }
      await a.think("Enough.");
      await a.say("Done.");
      await a.cost(0.5);
    });
    const run = await app.go();
    const events = (await app.events(run.id)).filter(({ kind }) => kind !== "usage");
    expect(run).toMatchObject({ output: "Done.", usage: { usd: 0.5 } });
    expect(events).toHaveLength(1001);
    expect(events[0].text).toHaveLength(8001);
    expect(events.at(-1).text).toBe("Events after the first 1000 are left out.");
  });

  test("goes on with a message that changes it", async () => {
    const app = await coder(async (a) => {
      if (a.session > 1) return a.say(a.shell("cat a.txt"));
      await a.write("a.txt", "kept");
      a.log("working", true);
      await a.cancelled;
      return "cancelled";
    });
    const id = await app.start();
    await eventually(() => expect(app.logged("working")).toHaveLength(1));
    await app.api(`/v1/runs/${id}/messages`, { text: "Use tabs." });
    expect(await app.settled(id)).toMatchObject({ status: "succeeded", output: "kept" });
    expect(app.logged("prompt")[1]).toMatch(/^Fix it\.\n\nUse tabs\./);
  });
});

describe("an agent that misbehaves", () => {
  const hangs = async (a) => {
    a.daemon();
    a.shell("echo half > a.txt");
    process.on("SIGTERM", () => {});
    a.log("working", true);
    await a.hang();
  };

  test("and hangs is ended at budget.time, with all that it started, and its work is kept", async () => {
    const app = await coder(hangs, { budget: { time: "7s" } });
    const id = await app.start();
    await eventually(() => expect(app.logged("working")).toHaveLength(1));
    await app.advance("7s");
    expect(await app.settled(id)).toMatchObject({
      status: "stopped",
      reason: "It used all 7s of budget.time.",
    });
    expect(await app.file(id, "changes.patch")).toContain("+half");
    expect(app.leftovers()).toEqual([]);
  });

  test("and hangs can be cancelled", async () => {
    const app = await coder(hangs);
    const id = await app.start();
    await eventually(() => expect(app.logged("working")).toHaveLength(1));
    await app.api(`/v1/runs/${id}/cancel`, {});
    expect((await app.settled(id)).status).toBe("cancelled");
    expect(app.logged("cancel")).toEqual([true]);
    expect(app.leftovers()).toEqual([]);
  });

  test("and prints only junk is stopped in time, and has cost nothing", async () => {
    const app = await coder(() => {}, { command: "yes", args: ["junk"], budget: { time: "500ms" } });
    expect(await app.go()).toMatchObject({ status: "stopped", usage: { usd: 0 } });
  });

  test("and prints junk between its messages is still understood", async () => {
    const app = await coder(async (a) => {
      console.log('Loading...\n[1]\n{"a":');
      await a.say("Done.");
    });
    expect(await app.go()).toMatchObject({ status: "succeeded", output: "Done." });
  });

  test("and exits is started again on its work, twice, and then fails", async () => {
    const app = await coder(async (a) => {
      await a.run(`echo ${a.session} >> count.txt`);
      console.error("Out of memory");
      process.exit(3);
    });
    const run = await app.go();
    expect(run).toMatchObject({ status: "failed", usage: { turns: 3, usd: null } });
    expect(run.reason).toMatch(/exited with 3\.\nIt printed: .*Out of memory/s);
    expect(await app.file(run.id, "changes.patch")).toContain("+1\n+2\n+3\n");
  });

  test.each([
    ["is missing", { command: "no-such-agent" }, /"no-such-agent" could not be started: .*ENOENT/],
    [
      "exits at once",
      { command: "sh", args: ["-c", "echo Log in first >&2; exit 2"] },
      /with 2\.\n.*Log in first/,
    ],
    ["speaks another version", { data: { version: 99 } }, /speaks version 99 of ACP/],
    [
      "has no repository",
      { repo: gitRepo({ path: "/no/such/folder" }) },
      /cannot change to '\/no\/such\/folder'/,
    ],
  ])("and %s fails the run at no cost", async (_, options, reason) => {
    const run = await (await coder(() => {}, options)).go();
    expect(run).toMatchObject({
      status: "failed",
      reason: expect.stringMatching(reason),
      usage: { usd: 0, turns: 1 },
    });
  });

  test.each([
    ["refusal", "failed"],
    ["max_tokens", "stopped"],
  ])("and ends with %s has not succeeded", async (data, status) => {
    expect(await (await coder((a) => a.data, { data })).go()).toMatchObject({ status, output: null });
  });
});

describe("money", () => {
  const reports = async (a) => {
    if (a.data) await a.cost(...a.data);
    await a.say("Done.");
  };

  test("stops the agent once it reports the limit, and shows what it really spent", async () => {
    const app = await coder(
      async (a) => {
        await a.cost(0.2);
        await a.cost(0.6);
        await a.cancelled;
        await a.cost(0.7);
        return "cancelled";
      },
      { budget: { usd: 0.5 } },
    );
    expect(await app.go()).toMatchObject({
      status: "stopped",
      reason: "It reported $0.7, and budget.usd is $0.5.",
      usage: { usd: 0.7, turns: 1 },
    });
  });

  test("is settled on what is reported, so that the rest of the day is free again", async () => {
    const app = await coder(reports, { data: [0.25], budget: { usd: 1, perDay: { usd: 1 } } });
    const runs = [await app.go(), await app.go()];
    expect(runs.map(({ status }) => status)).toEqual(["succeeded", "succeeded"]);
    expect((await app.trace(runs[1].id)).find(({ type }) => type === "outside.started").allowedUsd).toBe(
      0.75,
    );
  });

  test.each([
    ["nothing", undefined],
    ["another currency", [0.1, "EUR"]],
  ])("is unknown if it reports %s, and its reservation is kept", async (_, data) => {
    const app = await coder(reports, { data, budget: { usd: 1, perDay: { usd: 1 } } });
    expect(await app.go()).toMatchObject({ status: "succeeded", usage: { usd: null } });
    expect((await app.go()).waiting).toMatchObject({ for: "budget" });
    expect(app.logged("prompt")).toHaveLength(1);
  });

  test("that one run has reserved keeps another from starting", async () => {
    const app = await coder(
      async (a) => {
        await a.released();
        await a.cost(0.1);
      },
      { budget: { usd: 1, perDay: { usd: 1 } } },
    );
    const first = await app.start();
    await eventually(() => expect(app.logged("prompt")).toHaveLength(1));
    const second = await app.start();
    await eventually(async () =>
      expect((await app.trace(second)).at(-1).reason).toMatch(/Other runs have reserved/),
    );
    expect(app.logged("pid")).toHaveLength(1);
    app.release();
    expect((await app.settled(first)).status).toBe("succeeded");
    await eventually(async () => expect((await app.settled(second)).status).toBe("succeeded"));
  });
});

test("wrong options are refused at start-up", () => {
  const options = { name: "coder", command: "agent", repo: gitRepo({ path: "." }) };
  expect(() => acpAgent({ ...options, env: { KEY: undefined } })).toThrow(/env.KEY: it is missing/);
  expect(() => acpAgent({ ...options, repo: "." })).toThrow(/make it with gitRepo/);
  expect(() => acpAgent({ ...options, budget: { perStep: { usd: 1 } } })).toThrow(/can't bound them/);
});
