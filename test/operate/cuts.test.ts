import { createHash } from "node:crypto";
import {
  capability,
  classifyHttp,
  memory,
  reportBlocked,
  subagents,
  ToolError,
  workflow,
  workspace,
} from "belay-agents";
import { shell } from "belay-agents/shell";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { cutAfter, cutBefore } from "../../src/util/cut.ts";
import { calls, eventually, spyTool } from "../support/apps.ts";
import { operated, refusal, scripted } from "./setup.ts";

/** It has a space, as a card's number does, and nothing else has these capitals in a row. */
const NAME = "ZZZZZZZZZZZZZZZZZZZZZZ QQQQQQQQQQQQQQQQQQQQQQQQ";
const redact = (text) => text.replaceAll(NAME, "[name]");
/** Nearly any cut of it falls within a name. */
const names = (chars) => `${NAME},`.repeat(Math.ceil(chars / (NAME.length + 1)));
const piecesIn = (kept) => JSON.stringify(kept).match(/.{0,60}(ZZ|QQ).{0,60}/g) ?? [];

/** All that is kept of a run and its children, once a dismissal has waited for its seal. */
async function kept(app, id) {
  await app.ended(id);
  const run = await app.ask("POST /runs/:id/dismiss", { id });
  const traces = await Promise.all([run, ...run.children].map((each) => app.trace(each.id)));
  return [run, traces, await app.ask("GET /search"), app.logs];
}

const read = (name, run, options = {}) => spyTool(name, { effect: "read", run, ...options });
const fails = (error) => () => Promise.reject(error);
const write = (path, text) => read("save", (_, { files }) => files.write(path, text), { effect: "local" });

describe("no piece of what redact takes is kept from", () => {
  const idIn = (messages) => /"id":"(\w{16})"/.exec(JSON.stringify(messages).replaceAll('\\"', '"'))[1];
  const paging = ({ turn, messages }) => {
    if (turn === 1) return calls("list");
    const id = idIn(messages);
    const pages = [{ offset: 2050, length: 100 }, { offset: 9000, find: "Z Q" }, { length: 8 }];
    return turn === 2 ? calls(...pages.map((page) => ["read_stored", { id, ...page }])) : "Done.";
  };
  const refused = Object.assign(new Error(names(3000)), { status: 422 });

  test.each([
    ["a large result's start and pages", paging, { tools: [read("list", () => names(60_000))] }],
    [
      "a long error",
      [calls("list"), "Done."],
      { tools: [read("list", fails(refused), { classify: classifyHttp })] },
    ],
    [
      "a refusal",
      [calls("list"), "Done."],
      { tools: [read("list", () => "", { allow: () => names(3000) })] },
    ],
    ["a flag", [calls("list"), "Done."], { tools: [read("list", (_, run) => run.flag(names(2000)))] }],
    ["a hook's text", ["Done."], { use: [capability({ name: "long", beforeRun: () => names(250_000) })] }],
    ["a check's problem", () => "Done.", { done: [{ name: "long", run: () => names(9000) }] }],
    ["reasoning", [{ text: "Done.", reasoning: names(17_000) }], {}],
    [
      "a file's pages and excerpts",
      [
        calls("save"),
        calls(["read_file", { path: "a", fromColumn: 5 }], ["search_files", { text: "Z Q" }]),
        calls(["bash", { command: "cat a" }]),
        "Done.",
      ],
      { tools: [write("a", names(70_000))], use: [workspace(), shell()] },
    ],
    [
      "a child's answer and writes",
      ({ turn, input }) =>
        input.includes("help")
          ? [calls(["mail", { to: names(400) }]), names(31_000)][turn - 1]
          : [calls(["delegate", { role: "helper", task: "help" }]), "Done."][turn - 1],
      { tools: [spyTool("mail", { approval: false, run: () => names(1100) })], use: [subagents()] },
    ],
  ])("%s", async (_, script, options) => {
    const app = await operated(scripted(script, options), { redact });
    const record = await kept(app, (await app.go()).id);
    expect(piecesIn(record)).toEqual([]);
    expect(JSON.stringify(record)).toContain("[name],[name]");
  });

  test("a long input, its row, or its thread's history", async () => {
    const mail = spyTool("mail", { approval: false, run: () => names(1100) });
    const script = [calls(["mail", { to: names(500) }]), names(4000)];
    const app = await operated(scripted(script, { tools: [mail] }), { redact });
    for (const input of [names(60_000), "Again."]) {
      const { id } = await app.ask("POST /runs", { body: { agent: "clerk", input, thread: "t" } });
      expect(piecesIn(await kept(app, id))).toEqual([]);
    }
    expect(mail.inputs()[0].to).toContain(NAME);
  });

  test("the start of a memory", async () => {
    const script = [calls(["remember", { name: "a", text: names(900) }]), "Done."];
    const app = await operated(scripted(script, { use: [memory({ scope: "agent" })] }), { redact });
    await app.go();
    const record = await kept(app, (await app.go()).id);
    expect([piecesIn(record), JSON.stringify(record).includes("[name],…")]).toEqual([[], true]);
  });
});

test("no piece of a secret is kept from a workflow's long error", async () => {
  const run = fails(new Error(names(3000)));
  const app = await operated(workflow({ name: "job", secrets: { key: NAME }, run }));
  expect(piecesIn(await kept(app, (await app.go({})).id))).toEqual([]);
});

test("a cut moves only as far as it must, and stays where no place is better", () => {
  const text = `ab${NAME}cd`;
  expect([1, 2, 9].map((at) => cutBefore(text, at, redact))).toEqual([1, 2, 2]);
  expect(cutAfter(text, 30, redact)).toBe(2 + NAME.length);
  expect(cutBefore(text, 9, () => "gone")).toBe(9);
});

describe("a finished run's files", () => {
  const download = async (app, id, path) => (await app.api(`/v1/runs/${id}/artifacts/${path}`)).text();
  const sha256 = (text) => createHash("sha256").update(text).digest("hex");

  test("are redacted if they are text, in every version, and are listed as they are kept", async () => {
    const save = spyTool("save", {
      effect: "local",
      input: z.object({ path: z.string(), text: z.string() }),
      async run({ path, text }, { files }) {
        await files.write(path, text);
        if (path === "dropped") throw new ToolError("No.");
      },
    });
    const texts = { old: `old ${NAME}`, dropped: `dropped ${NAME}`, pdf: `%PDF-1.4 ${NAME}` };
    const saves = [
      { path: "a.csv", text: texts.old },
      { path: "a.csv", text: `new ${NAME}` },
      { path: "b.pdf", text: texts.pdf },
      { path: "dropped", text: texts.dropped },
    ].map((input) => calls(["save", input]));
    const app = await operated(scripted([...saves, "Done."], { tools: [save] }), { redact });
    const { id } = await app.go();
    await kept(app, id);
    const version = async (text) => (await app.api(`/v1/runs/${id}/blobs/files/${sha256(text)}`)).text();
    expect(await download(app, id, "a.csv")).toBe("new [name]");
    expect([await version(texts.old), await version(texts.dropped)]).toEqual([
      "old [name]",
      "dropped [name]",
    ]);
    expect(await download(app, id, "b.pdf")).toBe(texts.pdf);
    expect((await app.ask("GET /runs/:id/artifacts", { id })).items[0]).toMatchObject({
      bytes: 10,
      sha256: sha256("new [name]"),
    });
  });

  test.each([
    ["UTF-8 with a BOM", (text) => Buffer.from(`\uFEFF${text}`)],
    ["Windows-1252", (text) => Buffer.from(text.replace("€", "\x80"), "latin1")],
    ["UTF-16LE", (text) => Buffer.from(`\uFEFF${text}`, "utf16le")],
    ["UTF-16BE", (text) => Buffer.from(`\uFEFF${text}`, "utf16le").swap16()],
  ])("in %s lose their matches and secrets, and nothing else", async (_, encode) => {
    const tools = [write("a.csv", encode("Café;José;a-long-secret;5 €\r\n"))];
    const clerk = scripted([calls("save"), "Done."], { tools, secrets: { key: "a-long-secret" } });
    const app = await operated(clerk, { redact: (text) => text.replaceAll("José", "[name]") });
    const response = await app.api(`/v1/runs/${(await app.go()).id}/artifacts/a.csv`);
    expect(Buffer.from(await response.arrayBuffer())).toEqual(encode("Café;[name];[secret];5 €\r\n"));
  });

  test("lose a match in UTF-8 that has a stray byte", async () => {
    const tools = [write("a", Buffer.concat([Buffer.from("José"), Buffer.of(0xff)]))];
    const app = await operated(scripted([calls("save"), "Done."], { tools }), {
      redact: (text) => text.replaceAll("José", "[name]"),
    });
    expect(await download(app, (await app.go()).id, "a")).toContain("[name]");
  });

  test("that a child wrote reach its parent whole, and are redacted when that ends", async () => {
    const seen = [];
    const look = spyTool("look", {
      artifacts: () => ["a"],
      run: async (_, { files }) => seen.push(await files.text("a")),
    });
    const parent = [
      calls(["delegate", { role: "helper", task: "help" }]),
      calls("look"),
      calls(["report_blocked", { lacking: "a key" }]),
    ];
    const script = ({ turn, input }) =>
      (input.includes("help") ? [calls("save"), "Done."] : parent)[turn - 1];
    const tools = [write("a", NAME), look, reportBlocked];
    const app = await operated(scripted(script, { tools, use: [subagents()] }), { redact });
    const { id, children } = await app.go();
    const [approval] = await eventually(async () =>
      z
        .array(z.any())
        .min(1)
        .parse(await app.approvals()),
    );
    await app.advance("1m");
    await app.decide(approval, "approve");
    await kept(app, id);
    expect(seen).toEqual([NAME]);
    expect([await download(app, id, "a"), await download(app, children[0].id, "a")]).toEqual([
      "[name]",
      "[name]",
    ]);
    const asKept = [{ bytes: 6, sha256: sha256("[name]") }];
    for (const run of [{ id }, { id: children[0].id }]) {
      expect((await app.ask("GET /runs/:id/artifacts", run)).items).toMatchObject(asKept);
      expect((await app.ask("GET /runs/:id/record", run)).artifacts).toMatchObject(asKept);
    }
    await expect(app.ask("POST /runs/:id/continue", { id })).rejects.toMatchObject(refusal(409, "redacted"));
  });

  test("stay whole for a child that is still in a call as its parent fails", async () => {
    const [reached, freed] = [Promise.withResolvers(), Promise.withResolvers()];
    const seen = [];
    const send = spyTool("send", {
      approval: false,
      async run(_, { files }) {
        reached.resolve(undefined);
        await freed.promise;
        seen.push(await files.text("a"));
        await files.write("b", `late ${NAME}`);
      },
    });
    const delegate = (task) => ["delegate", { role: "helper", task }];
    const script = ({ turn, input }) => {
      if (input.includes("to send")) return calls("send");
      if (input.includes("to ask")) return turn === 1 ? calls("wait") : calls("pay");
      return turn === 1 ? calls("save") : calls(delegate("to ask"), delegate("to send"));
    };
    const tools = [write("a", NAME), send, read("wait", () => reached.promise), spyTool("pay")];
    const app = await operated(scripted(script, { tools, use: [subagents()], unattended: true }), { redact });
    const { id } = await app.ask("POST /runs", { body: { agent: "clerk", input: "Go." } });
    const { status, children } = await app.ended(id);
    freed.resolve(undefined);
    await app.ended(children[1].id);
    expect([status, seen]).toEqual(["failed", [NAME]]);
    expect([await download(app, id, "a"), await download(app, children[1].id, "b")]).toEqual([
      "[name]",
      "late [name]",
    ]);
  });
});
