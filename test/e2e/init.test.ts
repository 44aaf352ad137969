import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { belay, runToEnd, scratchFolder } from "../support/process.ts";

// package.test.ts installs a new project and runs it.

const GIT_URL = "git+https://git.example/belay.git#v1";

function workspace() {
  const { path, remove } = scratchFolder();
  onTestFinished(remove);
  return {
    path,
    init: (...args) => runToEnd(belay(["init", ...args], { cwd: path })),
    read: (file) => readFileSync(join(path, file), "utf8"),
  };
}

test("a project is named after its folder, and its files point at each other", async () => {
  const { path, init, read } = workspace();
  expect(await init("24 Night Shift!", "--from", GIT_URL)).toEqual({
    code: 0,
    output: expect.stringContaining('cd "24 Night Shift!"'),
  });
  const inProject = (file) => read(`24 Night Shift!/${file}`);
  expect(JSON.parse(inProject("package.json"))).toMatchObject({
    name: "night-shift",
    dependencies: { "belay-agents": GIT_URL },
  });
  expect(inProject("belay.config.ts")).toContain('name: "night-shift"');
  expect(inProject("wrangler.toml")).toContain('name = "night-shift"\nmain = "worker.ts"');
  expect(inProject("infra/compose.yaml")).toMatch(
    /^name: "night-shift"$.*context: \.\.\s+dockerfile: Dockerfile$/ms,
  );
  expect(existsSync(join(path, "24 Night Shift!/vendor"))).toBe(false);
});

test("each project has secrets of its own, which git leaves out while it keeps the tarball", async () => {
  const { path, init, read } = workspace();
  writeFileSync(join(path, "given.tgz"), "a tarball");
  await Promise.all([init("one", "--from", "given.tgz"), init("two", "--from", "given.tgz")]);
  const secrets = ["one", "two"].flatMap((name) => Object.values(parseEnv(read(`${name}/.env`))));
  expect(new Set(secrets.filter(Boolean)).size).toBe(6);
  expect(Object.values(parseEnv(read("one/.env.example"))).filter(Boolean)).toEqual([]);
  expect(statSync(join(path, "one/.env")).mode & 0o077).toBe(0);
  expect(read("one/vendor/belay-agents.tgz")).toBe("a tarball");

  const git = (...args) => execFileSync("git", args, { cwd: join(path, "one"), encoding: "utf8" });
  for (const file of [".env.production", "infra/.env"]) writeFileSync(join(path, "one", file), "");
  git("init", "--quiet");
  const kept = git("ls-files", "--others", "--exclude-standard").split("\n");
  expect(kept.filter((file) => /\.env|\.tgz/.test(file))).toEqual([
    ".env.example",
    "vendor/belay-agents.tgz",
  ]);
});

test("it writes nothing if a file or a link is in the way", async () => {
  const { path, init, read } = workspace();
  writeFileSync(join(path, "package.json"), "mine");
  symlinkSync(join(path, "nowhere"), join(path, "worker.ts"));
  const { code, output } = await init("--from", GIT_URL);
  expect([code, output]).toEqual([
    1,
    expect.stringMatching(/already has worker.ts, package.json, so nothing/),
  ]);
  expect(readdirSync(path).sort()).toEqual(["package.json", "worker.ts"]);
  expect(read("package.json")).toBe("mine");
});

test.for([
  [["app", "--from", "missing.tgz"], /^belay: --from takes a git URL.*missing.tgz is neither/],
  [["app", "--from", "."], /^belay: --from takes a git URL/],
  [["file", "--from", GIT_URL], /^belay: Can't make a project in .*file: /],
])("it explains a wrong argument: %j", async ([args, message]) => {
  const { path, init } = workspace();
  writeFileSync(join(path, "file"), "");
  expect(await init(...args)).toEqual({ code: 1, output: expect.stringMatching(message) });
  expect(readdirSync(path)).toEqual(["file"]);
});
