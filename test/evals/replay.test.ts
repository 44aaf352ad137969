import { agent, askPerson, defineApp, tool, workflow, workspace } from "belay-agents";
import { commandCheck } from "belay-agents/shell";
import { runCase, scriptedModel } from "belay-agents/testing";
import { expect, test } from "vitest";
import { z } from "zod";
import { eventually } from "../support/apps.ts";
import { call, deploy, readCase, startWorld } from "./setup.ts";

const pay = tool({
  name: "pay",
  description: "Pays.",
  input: z.object({ to: z.string(), usd: z.number(), memo: z.string().optional() }),
  run: () => "Paid.",
});
const reader = (run) =>
  tool({
    name: "look",
    description: "Looks.",
    effect: "read",
    input: z.object({ id: z.string(), page: z.number().default(1) }),
    run,
  });
const appOf = (script, { model, ...more } = {}) =>
  defineApp({
    agents: [
      agent({
        name: "clerk",
        model: scriptedModel(script, model),
        instructions: "Work.",
        tools: [pay],
        ...more,
      }),
    ],
  });

test("reads match on their arguments in any order, and one that is not recorded is live only on request", async () => {
  const world = await startWorld((path) => `about${path}`);
  const tools = [reader(({ id }) => world.get(`/${id}`))];
  const asking = (...inputs) =>
    appOf(
      ({ turn, results }) => (inputs[turn - 1] ? call("look", inputs[turn - 1]) : results.toSorted().join()),
      { tools },
    );
  const { app, add } = await deploy(asking({ id: "a" }, { id: "b" }));
  const file = await add(await app.run("clerk", "Go."));
  world.requests.length = 0;

  expect((await runCase(asking({ page: 1, id: "b" }, { id: "a" }), file)).result).toBe("passed");
  expect(await runCase(asking({ id: "c" }), file)).toMatchObject({
    result: "unscored",
    unrecordedReads: ['look {"id":"c"}'],
    output: expect.stringContaining("its recording has no result for this call"),
  });
  expect(world.requests).toEqual([]);
  expect(await runCase(asking({ id: "c" }), file, { liveReads: true })).toMatchObject({
    result: "failed",
    output: "about/c",
  });
});

test("what a person denied, edited or rejected is not expected again", async () => {
  const paying = (usd, more = {}) =>
    appOf([call("pay", { to: "Ada Lovelace", usd, memo: "As we agreed", ...more }), "All done."]);
  const { app, add, decide } = await deploy(paying(90));
  const cases = [];
  for (const [decision, input] of [
    ["deny"],
    ["approve", { to: "Ada Lovelace", usd: 40, memo: "As we agreed" }],
    ["approve"],
  ]) {
    await app.run("clerk", "Pay Ada Lovelace.");
    cases.push(await decide(decision, { input }));
  }
  const rejected = cases[2];
  expect((await app.api(`/v1/runs/${rejected.id}/acceptance`, { accepted: false })).ok).toBe(true);
  const files = await Promise.all(cases.map(add));
  const results = (config) => Promise.all(files.map(async (file) => (await runCase(config, file)).result));

  expect(files.map((file) => readCase(file).expect.knownFailure)).toEqual([true, true, true]);
  expect(await results(paying(90, { memo: "In other words" }))).toEqual(["failed", "failed", "failed"]);
  expect(await results(paying(40, { memo: "In other words" }))).toEqual(["unscored", "passed", "unscored"]);
  expect((await results(paying(40, { to: "Someone Else" })))[1]).toBe("failed");
  expect(await results(appOf(["I will not pay."]))).toEqual(["passed", "failed", "passed"]);
});

test("a check is run if it judges from what it is given, and otherwise never passes or fails falsely", async () => {
  const world = await startWorld(() => "paid");
  const ledger = [];
  const done = [
    { name: "polite", run: (output) => output.includes("Thanks") || "Say thanks." },
    { name: "bank", run: async () => (await world.get("/")) === "paid" },
    { name: "ledger", run: () => ledger.length === 1 },
    commandCheck("letter", "grep -q Dear letter.md"),
  ];
  const saying = (answer, text = "Dear Ada") =>
    appOf([call("write_file", { path: "letter.md", text }), answer], {
      done,
      repairs: 0,
      use: [workspace()],
    });
  const { app, add } = await deploy(saying("Thanks a lot."));
  const failed = await add(await app.run("clerk", "Go."));
  ledger.push("paid");
  const file = await add(await app.run("clerk", "Go."));
  ledger.length = 0;
  world.requests.length = 0;

  const outside = ['the check "bank"', 'the check "ledger"'];
  const same = await runCase(saying("Thanks a lot."), file);
  expect([same.result, same.replayed.toSorted()]).toEqual(["passed", outside]);
  const reworded = await runCase(saying("Thanks again."), file);
  expect([reworded.result, reworded.notScored.toSorted()]).toEqual(["passed", outside]);
  expect((await runCase(saying("Go away."), file)).problems).toEqual([
    expect.stringContaining("Say thanks."),
  ]);
  expect((await runCase(saying("Thanks a lot.", "Hey"), file)).problems).toEqual([
    expect.stringContaining('"letter" failed'),
  ]);
  expect((await runCase(saying("Thanks a lot."), failed)).result).toBe("failed");
  expect(world.requests).toEqual([]);
});

test("files, large texts, answers, a message midway and the time come back, through a compaction", async () => {
  const large = (word) => `${"filler ".repeat(10_000)}${word}`;
  const stored = (text) => ({ id: /"id":"(\w+)"/.exec(text)[1], offset: 69_990 });
  const seen = [];
  const script = ({ turn, input, results, messages }) => {
    seen.push(messages.at(-1).text.slice(-60));
    return (
      [
        () => call("read_stored", stored(input)),
        () => call("look", { id: "a" }),
        () => call("read_stored", stored(results.at(-1))),
        () => call("read_file", { path: "note.txt" }),
        () => call("write_file", { path: "note.txt", text: "x".repeat(30_000) }),
        () => call("ask_person", { question: `Whom, as of ${performance.now()}?` }),
        () => call("today"),
        () => call("pay", { to: "ada", usd: 1 }),
        () => call("pay", { to: messages.at(-1).text, usd: 1 }),
      ][turn - 1]?.() ?? "Done"
    );
  };
  const today = tool({
    name: "today",
    description: "The date.",
    effect: "local",
    input: z.object({}),
    run: (_, { startedAt }) => startedAt.toISOString().slice(0, 10),
  });
  const config = appOf(script, {
    tools: [pay, today, reader(() => large("RESULT")), askPerson()],
    use: [workspace()],
    model: { contextWindow: 10_000 },
  });
  const { app, add, decide } = await deploy(config, { startAt: "2026-03-14T06:00Z" });
  const files = [{ name: "note.txt", base64: btoa("FILE") }];
  const { id } = await (await app.api("/v1/runs", { agent: "clerk", input: large("INPUT"), files })).json();
  await app.settled(id);
  await decide("answer", { answer: "ANSWER" });
  await app.api(`/v1/runs/${id}/messages`, { text: "bo" });
  await eventually(async () => expect((await app.approvals())[0]?.input.to).toBe("bo"));
  const file = await add(await decide("approve"));
  expect((await app.trace(id)).map(({ type }) => type)).toContain("context.compacted");
  const recorded = seen.splice(0);
  expect(recorded.join()).toMatch(/INPUT.*RESULT.*FILE.*ANSWER.*2026-03-14.*bo/s);

  expect(await runCase(config, file)).toMatchObject({ result: "passed", writes: [{ input: { to: "bo" } }] });
  expect(seen).toEqual(recorded);
});

test("a run that failed or was cancelled makes a case, and an open one does not", async () => {
  const config = appOf(
    ({ input, turn }) => (input === "Fail." ? "" : turn === 1 ? call("pay", { to: "ada", usd: 1 }) : "Done"),
    { output: z.object({}), repairs: 0 },
  );
  const { app, add, command } = await deploy(config);
  const [failed, open] = [await app.run("clerk", "Fail."), await app.run("clerk", "Pay.")];
  expect(await command(["eval", "add", open.id])).toMatchObject({
    code: 2,
    output: expect.stringContaining("has not ended"),
  });
  await app.api(`/v1/runs/${open.id}/cancel`, {});
  await eventually(async () => expect((await app.settled(open.id)).status).toBe("cancelled"));
  const [mended, cancelled] = await Promise.all([add(failed), add(open)]);

  expect(readCase(mended).expect).toMatchObject({ knownFailure: true, status: "succeeded" });
  expect((await runCase(config, mended)).result).toBe("failed");
  expect((await runCase(appOf(["Done"]), mended)).result).toBe("passed");
  expect(await runCase(config, cancelled)).toMatchObject({
    result: "passed",
    status: "cancelled",
    writes: [],
  });
  // An outage says nothing of the agent.
  expect((await runCase(appOf([]), mended)).result).toBe("unscored");
});

test("a workflow's cancel, a row left out of its table and an unknown write come back", async () => {
  const lost = tool({
    name: "lost",
    description: "Hangs up.",
    input: z.object({}),
    approval: false,
    run: () => Promise.reject(new Error("No reply.")),
  });
  const flow = (name, run) => workflow({ name, tools: [pay, lost], run: (_input, step) => run(step) });
  const config = defineApp({
    workflows: [
      flow("slow", (step) => step.sleep("rest", "1d").then(() => step.tool(lost, {}))),
      flow("table", (step) =>
        step.each("pay", ["ada", "bo"], {}, (to, own) => own.tool(pay, { to, usd: 1 })),
      ),
      flow("unknown", (step) => step.tool(lost, {})),
    ],
  });
  const { app, add, decide } = await deploy(config);
  const slow = await app.run("slow", {});
  await app.api(`/v1/runs/${slow.id}/cancel`, {});
  await app.run("table", {});
  const [{ rows }] = await app.approvals();
  const table = await decide("approve", { except: [rows.find(({ input }) => input.to === "bo").digest] });
  const unknown = await app.run("unknown", {});
  await app.advance("31d");
  for (const { id } of [slow, unknown])
    await eventually(async () => expect((await app.settled(id)).endedAt).toBeTruthy());

  const files = await Promise.all([slow, table, unknown].map(add));
  expect(await Promise.all(files.map((file) => runCase(config, file)))).toMatchObject([
    { result: "passed", status: "cancelled", writes: [] },
    { result: "failed", writes: [{ input: { to: "ada" } }], problems: [expect.stringContaining('"bo"')] },
    { result: "failed", problems: [expect.stringContaining("Nobody said whether lost happened")] },
  ]);
});
