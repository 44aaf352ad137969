import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

export const ISSUE = {
  number: 7,
  title: "Make slugs safe for a URL",
  body: 'slug("The Nose, El Cap!") should be "the-nose-el-cap".',
};

/** A tiny project whose one test fails. */
export const FILES = {
  "slug.mjs": 'export const slug = (name) => name.toLowerCase().replace(" ", "-");\n',
  "slug.test.mjs": `import assert from "node:assert";
import test from "node:test";
import { slug } from "./slug.mjs";

test("a slug has only letters and dashes", () => assert.equal(slug("The Nose, El Cap!"), "the-nose-el-cap"));
`,
};

export const HALF_A_FIX = 'export const slug = (name) => name.toLowerCase().replaceAll(" ", "-");\n';
export const THE_FIX =
  'export const slug = (name) => name.toLowerCase().match(/[a-z0-9]+/g)?.join("-") ?? "";\n';

/** Makes `folder` a git repository of the project, and returns a way to run git there. */
export function createProject(folder: string): (...args: string[]) => string {
  const git = (...args: string[]): string =>
    execFileSync("git", args, { cwd: folder, env: { PATH: process.env.PATH }, encoding: "utf8" });
  for (const [name, text] of Object.entries(FILES)) writeFileSync(join(folder, name), text);
  git("init", "--quiet", "--initial-branch=main");
  git("add", "--all");
  git("-c", "user.name=Demo", "-c", "user.email=demo@example.com", "commit", "--message", "Add slugs");
  return git;
}
