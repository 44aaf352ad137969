import { workspace } from "belay-agents";
import { justBash, shell } from "belay-agents/shell";
import * as fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { memoryBlobs } from "../../node/testing/memory-blobs.ts";
import { openFiles } from "../../src/files/files.ts";
import { StorageError } from "../../src/storage/store.ts";
import { calls, clerk } from "../support/apps.ts";

/** Has the scripted model run one command a turn. */
async function results(commands, options = {}) {
  const app = await clerk({
    use: [workspace({ files: { "a.txt": "é\n" } }), shell(options)],
    script: [...commands.map((command) => calls(["bash", { command }])), "Done."],
  });
  expect((await app.go()).status).toBe("succeeded");
  return app.results();
}

async function sandboxWith(given) {
  const blobs = memoryBlobs();
  const files = openFiles({ blobs, runId: "run", snapshot: new Map(), changes: {}, redact: (text) => text });
  for (const [path, data] of Object.entries(given)) await files.write(path, data);
  const { signal } = new AbortController();
  return {
    files,
    get: vi.spyOn(blobs, "get"),
    run: (command, timeoutMs = 50_000) => justBash().run(command, { files, timeoutMs, signal }),
  };
}

test("commands share the workspace, and nothing else is kept", async () => {
  expect(
    await results([
      "mkdir out empty; tr -d x < a.txt > out/b.txt; rm a.txt; echo 1 > /tmp/t; export V=1; cd out; exit 3",
      'find . /tmp -type f; ls; cat out/b.txt; echo "$PWD[$V]"; echo oops >&2',
    ]),
  ).toEqual(["[exit code 3]", "./out/b.txt\nout\né\n/workspace[]\n[stderr]\noops"]);
});

test("it has no network commands, and none of the host's files or variables", async () => {
  vi.stubEnv("HOST_ONLY", "here");
  onTestFinished(() => vi.unstubAllEnvs());
  const [said] = await results([
    `which curl wget node python3; echo "[$HOST_ONLY]"; cat ${import.meta.filename}`,
  ]);
  expect(said).toMatch(/^\[\]\n\[stderr\]\n.*No such file/);
});

test("long output keeps its two ends", async () => {
  const [said] = await results(["seq 9000"]);
  expect(said).toMatch(/^1\n2\n.*characters are left out.*\n9000$/s);
  expect(said.length).toBeLessThan(20_200);
});

const NESTED_LOOPS = "awk 'BEGIN { for (i = 0; i < 9000; i++) for (j = 0; j < 9000; j++) n++ }'";

test.for(["sleep 30", NESTED_LOOPS])("%s is stopped at the timeout, and changes no file", async (command) => {
  expect(await results([`rm a.txt; ${command}`, "ls"], { timeout: "1s" })).toEqual([
    expect.stringContaining("stopped at its limit of 1s"),
    "a.txt",
  ]);
});

test("a busy loop is stopped where the clock stands still, as on Workers", async () => {
  const { run } = await sandboxWith({});
  const clock = vi.spyOn(Date, "now").mockReturnValue(0);
  onTestFinished(() => clock.mockRestore());
  await expect(run(NESTED_LOOPS, 100)).rejects.toThrow("stopped at its limit");
});

test.for([
  ["while :; do :; done", "too many commands"],
  ["x=a; while :; do x=$x$x; done", "length limit"],
  ["seq 30000 > a; seq 30001 60000 > b; diff a b", "too different"],
  ["seq 60000 > a; grep -cFf a a", "1000 patterns at most"],
  ["echo a > a; ln -s a b", "not permitted"],
  ["echo 'a", "unexpected EOF"],
])("%s fails with %j", async ([command, said]) => {
  const { stderr, exitCode } = await (await sandboxWith({})).run(command);
  expect(stderr).toContain(said);
  expect(exitCode).not.toBe(0);
});

test("diff and grep read pipes as well as files", async () => {
  const { run } = await sandboxWith({ a: "é\n" });
  const { stdout } = await run("diff <(echo 1) <(echo 2); echo è | diff a -; cat a | grep -f a");
  expect(stdout).toBe("1c1\n< 1\n---\n> 2\n1c1\n< é\n---\n> è\né\n");
});

test("a command that keeps taking memory is stopped", async () => {
  const { run } = await sandboxWith({});
  // biome-ignore lint/suspicious/noTemplateCurlyInString: it is bash
  const hoard = 'x=a; for i in {1..23}; do x=$x$x; done; for i in {1..200}; do declare v$i="${x^^}"; done';
  await expect(run(hoard)).rejects.toThrow("MB of memory");
});

test("of 1,000 files, only those that a command opens are loaded", async () => {
  const many = Array.from({ length: 1000 }, (_, n) => [`d${n % 10}/${n}.txt`, `file ${n}\n`]);
  const { run, get } = await sandboxWith(Object.fromEntries(many));
  const { stdout } = await run(
    "find . -type f -size -9c | wc -l; ls -lR > /dev/null; rm -r d1; diff -u d2/2.txt d3/3.txt",
  );
  expect(stdout).toMatch(/^100\n.*-file 2\n\+file 3\n/s);
  expect(get).toHaveBeenCalledTimes(2);
});

test("a file of 10 MB can be worked on, and 40 MB at once are refused", async () => {
  const csv = `${"x".repeat(47)},2\n`.repeat(200_000);
  const { run } = await sandboxWith({ a: csv, b: csv, c: csv, d: csv });
  expect((await run("cut -d, -f2 a | grep -c 2")).stdout).toBe("200000\n");
  await expect(run("mkdir e; mv a b c d e")).rejects.toThrow("can open 32 MB");
});

test("a storage outage fails the call, and does not pass for a missing file", async () => {
  const { run, get } = await sandboxWith({ a: "a" });
  get.mockRejectedValue(new StorageError("down"));
  await expect(run("cat a > b; true")).rejects.toThrow(StorageError);
});

test("any series of moves, copies and writes ends with the files that it should", async () => {
  const name = fc.constantFrom("a", "b", "d/c");
  const step = fc
    .tuple(fc.constantFrom("mv", "cp", "rm", ">", ">>"), name, name)
    .filter(([, x, y]) => x !== y);
  await fc.assert(
    fc.asyncProperty(fc.array(step, { maxLength: 5 }), async (steps) => {
      const expected = { a: "\u00ff\0A", b: "B", "d/c": "C" };
      const { run, files } = await sandboxWith(expected);
      const script = steps.map(([op, x, y]) => {
        if (op.startsWith(">")) expected[x] = `${op === ">>" ? (expected[x] ?? "") : ""}+`;
        if ((op === "mv" || op === "cp") && x in expected) expected[y] = expected[x];
        if (op === "mv" || op === "rm") delete expected[x];
        return op.startsWith(">") ? `printf + ${op} ${x}` : `${op} ${x} ${op === "rm" ? "" : y}`;
      });
      await run(script.join("\n"));
      const found = await Promise.all(files.list().map(async ({ path }) => [path, await files.text(path)]));
      expect(Object.fromEntries(found)).toEqual(expected);
    }),
    { seed: 1, numRuns: 150 },
  );
});

test("another sandbox can take its place", async () => {
  const run = async (command, { files }) => ({
    stdout: `${command} ${await files.text("a.txt")}`,
    stderr: "",
    exitCode: 0,
  });
  expect(await results(["hello"], { sandbox: { run } })).toEqual(["hello é"]);
  expect(() => shell({ sandbox: {} })).toThrow("give an object with a run function");
});
