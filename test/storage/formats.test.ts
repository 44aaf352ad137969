import { cpSync, globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { describe, expect, onTestFinished, test } from "vitest";
import { FORMAT_VERSION } from "../../src/run/entry-parts.ts";
import { serveFolder } from "../fixtures/app.ts";
import { eventually } from "../support/apps.ts";
import { ROOT, scratchFolder } from "../support/process.ts";

const FIXTURES = join(ROOT, "test/fixtures");
const formats = globSync("format-*", { cwd: FIXTURES });
const lines = (text) =>
  text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));

async function open(format, change = (_folder) => {}) {
  const folder = scratchFolder();
  cpSync(join(FIXTURES, format), folder.path, { recursive: true });
  change(folder.path);
  const app = await serveFolder(folder.path, 60_000);
  onTestFinished(() => app.close().then(folder.remove));
  const read = (file) => readFileSync(join(folder.path, file), "utf8");
  return { ...app, ...JSON.parse(read("shown.json")), savedTrace: lines(read("trace.jsonl")) };
}

test("today's format has a fixture", () => expect(formats).toContain(`format-${FORMAT_VERSION}`));

describe.for(formats)("a data folder in %s", (format) => {
  test("shows its finished run whole", async () => {
    const { ask, trace, finished, savedTrace } = await open(format);
    expect(finished).toMatchObject({ status: "succeeded", output: "Done." });
    expect(await ask("GET /runs/:id", { id: finished.id })).toMatchObject(finished);
    expect(lines(await trace(finished.id))).toMatchObject(savedTrace);
    expect((await ask("GET /runs")).items.map(({ id }) => id)).toContain(finished.id);
  });

  test("resumes its waiting run, and repeats nothing", async () => {
    const { ask, approve, called, waiting } = await open(format);
    expect(await ask("GET /runs/:id", { id: waiting.id })).toMatchObject(waiting);
    await approve();
    await eventually(async () =>
      expect(await ask("GET /runs/:id", { id: waiting.id })).toMatchObject({ status: "succeeded" }),
    );
    expect(called).toEqual([["refund", { usd: 189 }]]);
  });
});

test("a run in a later format is refused by name, and its write is not made", async () => {
  const { ask, called, waiting } = await open(`format-${FORMAT_VERSION}`, (folder) => {
    const db = new DatabaseSync(join(folder, "store.sqlite"));
    db.exec(`UPDATE items SET item = replace(item, '{"v":${FORMAT_VERSION},', '{"v":99,')`);
    db.close();
  });
  await expect(ask("GET /runs/:id", { id: waiting.id })).rejects.toThrow(/newer Belay.*format 99/);
  expect(called).toEqual([]);
});
