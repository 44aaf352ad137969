import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { SetupError, skills, workspace } from "belay-agents";
import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { loadSkills } from "../../src/builtins/skills/load.ts";
import { calls, clerk } from "../support/apps.ts";
import { scratchFolder } from "../support/process.ts";

const SKILL =
  "---\nname: refunds\ndescription: >\n  Settles\n  refunds.\nlicense: MIT\n---\n\nAsk why.\n---\nPay.\n";

function project(files) {
  const { path, remove } = scratchFolder();
  onTestFinished(remove);
  for (const [name, data] of Object.entries({ "AGENTS.md": "Be kind.\nBe brief.\n", ...files })) {
    mkdirSync(dirname(join(path, name)), { recursive: true });
    writeFileSync(join(path, name), data);
  }
  return { folders: [join(path, "skills")], rules: [join(path, "AGENTS.md")] };
}

async function use(given, ...each) {
  const app = await clerk({ use: [skills(given), workspace()], script: [calls(...each), "Done."] });
  await app.go();
  return { instructions: app.seen[0].instructions, results: app.results() };
}

test.for([
  ["as on Linux", (text) => text],
  ["as on Windows", (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`],
])("saved %s, rules and descriptions come up front, and the rest on demand", async ([, saved]) => {
  const { instructions, results } = await use(
    project({
      "AGENTS.md": saved("Be kind.\nBe brief.\n"),
      "skills/README.md": "Not a skill.",
      "skills/refunds/SKILL.md": saved(SKILL),
      "skills/refunds/references/limits.md": saved("50 euros\nat most\n"),
    }),
    ["open_skill", { skill: "refunds" }],
    ["read_skill_file", { skill: "refunds", path: "references/limits.md" }],
    ["copy_skill_file", { skill: "refunds", path: "references/limits.md", to: "mine.md" }],
    ["read_file", { path: "mine.md" }],
  );
  expect(instructions).toContain("Standing rules:\n\nBe kind.\nBe brief.\n");
  expect(instructions).toContain("\n- refunds: Settles refunds.\n");
  expect(instructions).not.toContain("Ask why");
  expect(results[0]).toBe("Ask why.\n---\nPay.\n\n[Its other files: references/limits.md]");
  expect([results[1], results[3]]).toEqual(Array(2).fill("1\t50 euros\n2\tat most"));
});

test("only a skill's own visible files can be read", async () => {
  const given = project({
    "skills/refunds/SKILL.md": SKILL,
    "skills/refunds/a.md": "",
    "skills/refunds/.env": "Be kind.",
  });
  const paths = ["../../AGENTS.md", "..\\..\\AGENTS.md", given.rules[0], ".env"];
  const { results } = await use(
    given,
    ...paths.map((path) => ["read_skill_file", { skill: "refunds", path }]),
    ["open_skill", { skill: ".." }],
  );
  expect(results).toEqual(
    Array(5).fill(expect.stringMatching(/^Error: .*(not a path|has no file|no such skill)/)),
  );

  symlinkSync(given.rules[0], join(given.folders[0], "refunds/link.md"));
  expect(() => skills(given)).toThrow(/link\.md: a link could lead out/);
});

test.for([
  ["no frontmatter", "Ask why.", "start it with a line of ---"],
  ["an open frontmatter", "---\nname: refunds\n", "start it with a line of ---"],
  ["an empty frontmatter", "---\n---\n", 'give "name: ..."'],
  ["no description", "---\nname: refunds\n---\n", "description: say what the skill does"],
  ["a long description", `---\nname: refunds\ndescription: ${"a".repeat(1025)}\n---`, "1,024"],
  ["a bare colon", "---\nname: refunds\ndescription: Use when: asked\n---", "in quotes.*line 3"],
  ["capitals", SKILL.replace("refunds", "Refunds"), "name: give up to 64 lowercase"],
  ["another name", SKILL.replace("refunds", "returns"), "Make them the same"],
  ["UTF-16", Buffer.from(`\uFEFF${SKILL}`, "utf16le"), "Save it as UTF-8"],
])("a skill with %s is a start-up error that names the file and the fix", ([, text, fix]) => {
  const load = () => skills(project({ "skills/refunds/SKILL.md": text }));
  expect(load).toThrow(SetupError);
  expect(load).toThrow(new RegExp(`refunds/SKILL\\.md: .*${fix}`));
});

test("missing and doubled files are start-up errors", () => {
  const { folders } = project({ "skills/refunds/SKILL.md": SKILL });
  expect(() => skills(project({ "skills/refunds/skill.md": SKILL }))).toThrow(/SKILL\.md: it is missing/);
  expect(() => skills({ folders, rules: ["RULES.md"] })).toThrow(
    /RULES\.md: there is no such file.*wrangler/,
  );
  expect(() => skills({ rules: [] })).toThrow(/skills: there is no such folder/);
  expect(() => skills({ folders: [join(folders[0], "refunds")] })).toThrow(
    /the folder that holds your skills/,
  );
  expect(() => skills({ folders: [...folders, ...folders] })).toThrow(/"refunds" is used twice/);
});

test("any description and body come back as they were written", () => {
  const [folder] = project({ "skills/2024/SKILL.md": "" }).folders;
  const text = fc
    .string({ unit: fc.constantFrom("a", "1", "é", ": ", " #", '"', "\n", "---") })
    .map((each) => each.trim())
    .filter(Boolean);
  fc.assert(
    fc.property(text, text, fc.constantFrom("\n", "\r\n"), (description, body, ending) => {
      const file = `---\nname: 2024\n${stringify({ description })}---\n${body}`;
      writeFileSync(join(folder, "2024/SKILL.md"), file.replaceAll("\n", ending));
      expect(loadSkills(folder)).toMatchObject([{ name: "2024", description, body }]);
    }),
    { seed: 1, numRuns: 200 },
  );
});
