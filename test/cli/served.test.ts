import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { calling, project } from "./setup.ts";

let shop;
beforeAll(async () => {
  shop = await project();
  await shop.serve();
});
afterAll(() => shop.remove());

const save = (name, content) => {
  writeFileSync(join(shop.path, name), content);
  return name;
};

/** Starts a run, and resolves once the command has left it waiting. */
async function waiting(name, input) {
  const { code, stdout, stderr } = await shop.cli("run", name, input, "--json");
  expect(code).toBe(5);
  const { id, report } = JSON.parse(stdout);
  const [{ approvalId }] = report.needsYou;
  const { approval } = await shop.json("approvals", "show", approvalId);
  return { id, approval, stderr, decide: (how, ...more) => shop.cli("approvals", how, approvalId, ...more) };
}
const outputOf = async (id) => (await shop.json("runs", "follow", id)).output;

describe.concurrent("belay run", () => {
  test("shows progress on stderr and the report on stdout, and nothing acts in the terminal", async () => {
    const { code, stdout, stderr } = await shop.cli("run", "clerk", "a\u001b[2J\u202eb\nThe run failed");
    expect(code).toBe(0);
    expect(stdout).toMatch(/^The run succeeded: 1 turn,/);
    expect(stdout).toContain("Result: Heard: a\\u001b[2J\\u202eb\n    The run failed");
    expect(stderr).toMatch(/^run +run_\w+\nmodel +"Heard: a\\u001b\[2J\\u202eb The run failed"\n$/);
  });

  test("takes the same input from an argument, a pipe, and files as Windows saves them", async () => {
    const text = '{"order":\n9007199254740993}';
    const windows = `\ufeff${text.replace("\n", "\r\n")}\r\n`;
    const runs = await Promise.all([
      shop.json("run", "clerk", text),
      shop.json("run", "clerk", save("bom.json", windows)),
      shop.json("run", "clerk", save("wide.txt", Buffer.from(windows, "utf16le"))),
      shop
        .start(["run", "clerk", "--json"], { stdin: windows })
        .ended.then(({ stdout }) => JSON.parse(stdout)),
    ]);
    expect(runs.map(({ output }) => output)).toEqual(Array(4).fill('Heard: {"order":"9007199254740993"}'));
  });

  test("passes on a context, a file, a thread and a key; and the run can be found, marked and erased", async () => {
    const args = [
      "run",
      "clerk",
      "[urgent] kumquat",
      "--context",
      '{"a":1}',
      "--thread",
      "t",
      "--key",
      "clé",
    ];
    args.push("--file", save("note.csv", "a,b\r\n"));
    const run = await shop.json(...args);
    expect(run).toMatchObject({ status: "succeeded", context: { a: 1 }, thread: expect.any(String) });
    expect((await shop.cli(...args, "--no-wait")).stdout).toBe(`${run.id}\n`);
    expect((await shop.cli("runs", "kumquat", "--status", "succeeded")).stdout.match(/run_\w+/g)).toEqual([
      run.id,
    ]);
    const [{ path }] = (await shop.json("runs", "artifacts", run.id)).items;
    expect((await shop.cli("runs", "artifacts", run.id, path)).stdout).toBe("a,b\r\n");
    await shop.cli("runs", "reject", run.id, "--note", "Curt.");
    expect((await shop.cli("runs", "show", run.id)).stdout).toContain("Acceptance: rejected");
    expect((await shop.cli("runs", "erase", run.id)).code).toBe(2);
    expect(await shop.json("runs", "erase", run.id, "--yes")).toEqual({ erased: [run.id] });
  });

  test.for([
    [1, ["run", "bulk", '{"size":-1}'], /No such size/],
    [2, ["run", "clerk", "{broken"], /not valid JSON.*--text/],
    [2, ["run", "clerk", "tikcet.json"], /Can't read tikcet.json/],
    [2, ["runs", "--limit", "0"], /whole number/],
    [2, ["runs", "--url", "http://shop.invalid"], /Set BELAY_API_TOKEN/],
    [6, ["run", "nobody", "Hi."], /clerk/],
  ])("exits with %i for %j", async ([code, args, message]) => {
    expect(await shop.cli(...args)).toMatchObject({ code, stderr: expect.stringMatching(message) });
  });

  test("a refusal is JSON too, and a token that is set comes before the generated one", async () => {
    const env = { BELAY_ENV_FILE: save("reader.env", "\ufeffBELAY_API_TOKEN=a-token-that-only-reads\r\n") };
    const { code, stdout } = await shop.start(["agents", "pause", "clerk", "--json"], { env }).ended;
    expect([code, JSON.parse(stdout).error.code]).toEqual([6, "forbidden"]);
  });

  test("a stopped run is continued, a paused agent is named, and a trace is readable or raw", async () => {
    const stopped = await shop.cli("run", "hasty", calling("hold", { file: "." }));
    expect(stopped.code).toBe(3);
    const [id] = /run_\w+/.exec(stopped.stderr);
    await shop.cli("agents", "pause", "hasty");
    expect((await shop.cli("agents")).stdout).toMatch(/hasty.*paused/);
    const held = await shop.cli("runs", "continue", id, "--turns", "2");
    expect(held).toMatchObject({ code: 5, stderr: expect.stringContaining("hasty is paused") });
    expect(held.stderr).not.toContain("calls hold");
    await shop.cli("agents", "resume", "hasty");
    expect(await outputOf(id)).toContain("Got: released");
    expect((await shop.cli("runs", "trace", id)).stdout).toMatch(/ {2}tool hold +done.*-> released/);
    const lines = (await shop.cli("runs", "trace", id, "--raw")).stdout.trimEnd().split("\n");
    expect(lines.map((line) => JSON.parse(line).type)).toContain("run.continued");
  });

  test("Ctrl-C detaches, and the run takes a message and a cancel", async () => {
    const program = shop.start(["run", "clerk", calling("hold", { file: "late" })]);
    const [, id] = await program.printed(/(run_\w+)[\s\S]*calls hold/);
    program.child.kill("SIGINT");
    expect(await program.ended).toMatchObject({
      code: 130,
      stderr: expect.stringContaining(`runs cancel ${id}`),
    });
    await shop.cli("runs", "message", id, "Hurry.");
    await shop.cli("runs", "cancel", id);
    save("late", "");
    expect(await shop.cli("runs", "follow", id)).toMatchObject({
      code: 4,
      stderr: expect.stringContaining("Hurry."),
    });
  });

  test("shows a child's steps, and finds its approval", async () => {
    const task = calling("refund", { usd: 3 });
    const { id, approval, stderr, decide } = await waiting(
      "clerk",
      calling("delegate", { role: "helper", task }),
    );
    expect(stderr).toMatch(/^ {2}\[helper\] model +calls refund/m);
    await decide("deny", "--digest", approval.digest);
    expect(await outputOf(id)).toMatch(/denied/i);
  });
});

describe.concurrent("belay approvals", () => {
  test("decides only with the approval's digest, and takes an edit", async () => {
    const { id, approval, decide } = await waiting("clerk", calling("refund", { usd: 80 }));
    expect((await shop.cli("approvals", "--run", id)).stdout).toMatch(
      /^APPROVAL.*\napr_.*Approve refund\?.*\n$/,
    );
    expect((await decide("approve")).code).toBe(2);
    expect((await decide("approve", "--digest", "another")).code).toBe(6);
    expect((await decide("approve", "--digest", approval.digest, "--input", '{"usd":20}')).code).toBe(0);
    expect((await shop.json("runs", "follow", id)).report.done).toMatchObject([{ input: { usd: 20 } }]);
  });

  test("leaves rows out of a table, whose progress does not flood", async () => {
    const { id, approval, decide } = await waiting("bulk", '{"size":60}');
    const shown = (await shop.cli("approvals", "show", approval.id)).stdout;
    const rowOf = (n) => new RegExp(`^Row (\\d+),.*"n":${n}}`, "m").exec(shown)[1];
    expect((await decide("approve", "--digest", approval.digest, "--except", "61")).code).toBe(2);
    await decide("approve", "--digest", approval.digest, "--except", `${rowOf(2)},${rowOf(5)}`);
    const { stdout, stderr } = await shop.cli("runs", "follow", id, "--json");
    expect(JSON.parse(stdout).output).toEqual([2, 5]);
    expect(stderr).toContain("60 of 60 have ended");
    expect(stderr.split("\n").length).toBeLessThan(20);
  });

  test("not-happened is recorded for an unknown write", async () => {
    const { approval, decide } = await waiting("clerk", calling("post"));
    expect((await decide("not-happened", "--digest", approval.digest)).code).toBe(0);
    expect((await shop.cli("approvals", "show", approval.id)).stdout).toContain(
      "It did not happen, says operator.",
    );
  });

  test.for([
    ["answer", calling("ask_person", { question: "Which?" }), ["The blue one."], /The blue one/],
    ["happened", calling("post"), [], /happened|confirm/i],
  ])("%s settles what it is for", async ([how, input, more, output]) => {
    const { id, approval, decide } = await waiting("clerk", input);
    expect((await decide(how, ...more, "--digest", approval.digest)).code).toBe(0);
    expect(await outputOf(id)).toMatch(output);
  });
});

describe.runIf(process.platform === "linux").concurrent("on a terminal", () => {
  test("belay run offers an approval, and takes an edit", async () => {
    const { reply, ended } = shop.onTerminal("run", "clerk", calling("refund", { usd: 80 }));
    await reply(/"usd": 80[\s\S]*skip\?/, "e");
    await reply(/Approve with:.*80/, "\b\b\b15}".replaceAll("\b", "\u007f"));
    expect(await ended).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('by the tool: {"usd":15}'),
    });
  });

  test("an offer ends when someone else decides", async () => {
    const { printed, ended } = shop.onTerminal("run", "clerk", calling("refund"));
    const [, id, digest] = await printed(/Approval: (\w+)[\s\S]*Digest: (\w+)[\s\S]*skip\?/);
    await shop.cli("approvals", "approve", id, "--digest", digest);
    expect((await ended).code).toBe(0);
  });

  test("approve shows the approval, and only a yes decides", async () => {
    const { id, approval } = await waiting("clerk", calling("refund", { usd: 7 }));
    for (const [typed, code] of [
      ["", 6],
      ["y", 0],
    ]) {
      const { reply, ended } = shop.onTerminal("approvals", "approve", approval.id);
      await reply(/"usd": 7[\s\S]*\[y\/N\]/, typed);
      expect((await ended).code).toBe(code);
    }
    expect(await outputOf(id)).toContain('{"usd":7}');
  });
});

test("these commands load neither zod nor the runtime", async () => {
  const hook = `import { registerHooks } from "node:module"; import { appendFileSync } from "node:fs";
registerHooks({ load: (url, context, next) => (appendFileSync("loaded", url + "\\n"), next(url, context)) });`;
  const env = { NODE_OPTIONS: `--import ./${save("hook.mjs", hook)}` };
  for (const args of [["run", "clerk", "Hi."], ["runs"], ["approvals"], ["agents"]])
    expect((await shop.start(args, { env }).ended).code).toBe(0);
  const loaded = readFileSync(join(shop.path, "loaded"), "utf8");
  expect(loaded).toContain("http/client.js");
  expect(loaded).not.toMatch(/node_modules\/(zod|hono|inngest)\/|src\/runtime/);
});
