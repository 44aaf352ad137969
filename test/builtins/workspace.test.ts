import { SetupError, subagents, workspace } from "belay-agents";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { replaceOnce } from "../../src/builtins/workspace/edit.ts";
import { pageOf } from "../../src/builtins/workspace/text.ts";
import { calls, clerk, spyTool } from "../support/apps.ts";

const PNG = Buffer.from("89504e470d0a1a0a0000000d49484452", "hex");

/** Has the scripted model make one call a turn. */
async function work(files, ...each) {
  const app = await clerk({
    use: [workspace({ files })],
    script: [...each.map((call) => calls(call)), "Done."],
  });
  const run = await app.go();
  expect(run.status).toBe("succeeded");
  const artifact = async (path) =>
    Buffer.from(await (await app.api(`/v1/runs/${run.id}/artifacts/${path}`)).arrayBuffer());
  return { app, run, artifact, results: app.results() };
}

test("files that an agent leaves are its artifacts, and need no approval", async () => {
  const { app, run, results, artifact } = await work(
    { "old.txt": "x" },
    ["write_file", { path: "out/résumé.md", text: "one\ntwo\n" }],
    ["edit_file", { path: "out/résumé.md", old: "two", new: "$& 2" }],
    ["delete_file", { path: "old.txt" }],
    "list_files",
    ["read_file", { path: "./out/résumé.md" }],
  );
  expect(results.slice(3)).toEqual(["out/résumé.md (9 bytes)", "1\tone\n2\t$& 2"]);
  const { items } = await (await app.api(`/v1/runs/${run.id}/artifacts`)).json();
  expect(items).toMatchObject([{ path: "out/résumé.md", bytes: 9 }]);
  expect(String(await artifact("out/résumé.md"))).toBe("one\n$& 2\n");
  expect(run.report.done).toEqual([]);
});

test.for([
  [["read_file", { path: "none.txt" }], "There is no file none.txt."],
  [["read_file", { path: "a.txt", fromLine: 9 }], "ends at line 3"],
  [["read_file", { path: "data.bin" }], "3 bytes, and is binary"],
  [
    ["read_file", { path: "latin.csv" }],
    "not valid UTF-8, so some characters show as \uFFFD.]\n1\tcaf\uFFFD",
  ],
  [["write_file", { path: "../a.txt", text: "" }], "is not a path here"],
  [["list_files", { path: "a" }], "no file or folder a."],
  [["edit_file", { path: "a.txt", old: "one", new: "" }], "more than once, first at lines 1 and 3"],
  [["edit_file", { path: "a.txt", old: "two\nthree", new: "" }], "Line 2 has its start"],
  [["edit_file", { path: "latin.csv", old: "caf", new: "" }], "not UTF-8 text"],
  [["search_files", { text: "(o+)+x" }], "No line has that text."],
  [["search_files", { text: "TWO" }], "a.txt:2:3: "],
  [["search_files", { text: "TWO", matchCase: true }], "No line has that text."],
])("%j is answered with %j", async ([call, said]) => {
  const files = {
    "a.txt": "one\n  two\none\n",
    "data.bin": new Uint8Array([1, 0, 2]),
    "latin.csv": Buffer.from("café", "latin1"),
  };
  expect((await work(files, call)).results[0]).toContain(said);
});

test("an image is shown to the model", async () => {
  const { app } = await work({ "scan.png": PNG }, ["read_file", { path: "scan.png" }]);
  expect(JSON.stringify(app.seen.at(-1).messages)).toContain("image/png");
});

test("a call that is tried again sees the files as it did the first time", async () => {
  const seen = [];
  const flaky = spyTool("flaky", {
    effect: "local",
    async run(_input, { files }) {
      seen.push(await files.text("log.txt"));
      await files.write("log.txt", `${seen.at(-1)}+`);
      if (seen.length === 1) throw new Error("Not this time.");
    },
  });
  const app = await clerk({
    tools: [flaky],
    use: [workspace({ files: { "log.txt": "start" } })],
    script: [calls("flaky", ["read_file", { path: "log.txt" }]), "Done."],
  });
  await app.go();
  expect(seen).toEqual(["start", "start"]);
  expect(app.results()[1]).toBe("1\tstart+");
});

test("lists and searches stay bounded with 1,000 files and one of 10 MB", async () => {
  const many = Object.fromEntries(Array.from({ length: 1000 }, (_, n) => [`many/${n}.txt`, `file ${n}\n`]));
  const { results } = await work(
    { ...many, "big.txt": `${"a line of text\r\n".repeat(650_000)}the end` },
    ["list_files", { path: "many/" }],
    ["search_files", { text: "file" }],
    ["edit_file", { path: "big.txt", old: "text\nthe end", new: "text\nfinis" }],
    ["search_files", { text: "finis" }],
    ["read_file", { path: "big.txt", fromLine: 650_001 }],
  );
  expect(results[0]).toContain('[800 more. List them with {"skip":200}.]');
  expect(results[1].split("\n").slice(100)).toEqual(["[Stopped at 100 lines. Narrow the search.]"]);
  expect(results.slice(3)).toEqual(["big.txt:650001:1: finis", "650001\tfinis"]);
});

describe("starting files", () => {
  test.for([
    [{}, { private: true }],
    [{ private: false, untrusted: true }, { untrusted: true }],
  ])("can come from the context, and with %j mark the run %j", async ([labels, marks]) => {
    const look = spyTool("look", { effect: "local", private: false, run: (_input, call) => call.marks });
    const app = await clerk({
      context: z.object({ customer: z.string() }),
      tools: [look],
      use: [workspace({ files: async ({ customer }) => ({ "who.txt": customer }), ...labels })],
      script: [calls(["read_file", { path: "who.txt" }], "look"), "Done."],
    });
    await app.go({ customer: "c-1" });
    expect(app.results()[0]).toBe("1\tc-1");
    expect(JSON.parse(app.results()[1])).toEqual(marks);
  });

  test("are not put back for a child run", async () => {
    const parent = [
      calls(["delete_file", { path: "a.txt" }], ["delegate", { role: "helper", task: "List." }]),
    ];
    const app = await clerk({
      use: [workspace({ files: { "a.txt": "a" } }), subagents()],
      script: ({ input, turn, results }) =>
        (input.includes("List.") ? [calls("list_files")] : parent)[turn - 1] ?? results.at(-1),
    });
    const id = await app.start();
    await expect
      .poll(async () => (await app.view(id)).output, { timeout: 20_000 })
      .toBe("There are no files.");
  });

  test("with a wrong path are a start-up error", () => {
    expect(() => workspace({ files: { "../a": "" } })).toThrow(SetupError);
  });
});

describe("properties", () => {
  const textOf = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 12 });

  test("an edit changes its passage and no other byte, whatever the line endings and BOM", () => {
    const around = textOf("a", "é", "\n", "\r\n", "😀");
    const lf = textOf("b", "$&", "\n");
    const form = fc.tuple(fc.constantFrom("", "\uFEFF"), fc.constantFrom("\n", "\r\n"));
    fc.assert(
      fc.property(form, around, around, lf, lf, ([bom, ending], before, after, inner, replacement) => {
        const old = `\n<${inner}>\n`;
        const file = (passage) => `${bom}top${ending}${before}${passage.replaceAll("\n", ending)}${after}`;
        expect(replaceOnce(Buffer.from(file(old)), old, replacement)).toBe(file(replacement));
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  test("following the pages gives every line back, in pages of bounded size", () => {
    const line = fc.tuple(textOf("a", "😀", "\t"), fc.constantFrom(1, 1, 7000)).map(([s, n]) => s.repeat(n));
    fc.assert(
      fc.property(fc.array(line, { minLength: 1 }), fc.integer({ min: 1, max: 4 }), (all, lines) => {
        const read = all.map(() => "");
        for (let from = {}; from; ) {
          const page = pageOf(`${all.join("\r\n")}\r\n`, { fromLine: 1, fromColumn: 1, lines, ...from });
          expect(page.length < 30_200 && page.isWellFormed()).toBe(true);
          for (const [, number, text] of page.matchAll(/^(\d+)\t(.*)$/gm)) read[number - 1] += text;
          from = JSON.parse(/Read on with (.*)\.\]$/.exec(page)?.[1] ?? "null");
        }
        expect(read).toEqual(all);
      }),
      { seed: 1, numRuns: 100 },
    );
  });
});
