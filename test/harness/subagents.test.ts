import { capability, subagents, ToolError } from "belay-agents";
import { scriptedModel } from "belay-agents/testing";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { calls, clerk, eventually, spyTool } from "../support/apps.ts";

const hand = (task, role = "helper") => ["delegate", { role, task }];

/** `scripts` maps a run's input to its replies, as a list or a function. */
async function family(scripts, { subagents: given = {}, ...options } = {}) {
  const script = (turn) =>
    typeof scripts[turn.input] === "function"
      ? scripts[turn.input](turn)
      : scripts[turn.input][turn.turn - 1];
  const app = await clerk({ use: [subagents(given)], script, ...options });
  const id = await app.start({ customer: "ann" });
  const ended = () =>
    eventually(async () => {
      const run = await app.view(id);
      expect(run.endedAt).not.toBeNull();
      return run;
    });
  const asked = () =>
    eventually(async () => {
      const [approval] = await app.approvals();
      expect(approval).toBeDefined();
      return approval;
    });
  return { app, id, ended, asked };
}

test("children start with a clean context, work side by side, and the parent gets their answers", async () => {
  const both = Promise.withResolvers();
  let arrived = 0;
  const meet = (answer) => async () => {
    if (++arrived === 2) both.resolve();
    return both.promise.then(() => answer);
  };
  const { app, ended } = await family({
    "Go.": [calls(hand("A"), hand("B")), "Done."],
    A: meet("From A."),
    B: meet("From B."),
  });
  expect(await ended()).toMatchObject({
    status: "succeeded",
    usage: { turns: 4, toolCalls: 2 },
    children: [{ status: "succeeded" }, { status: "succeeded" }],
  });
  expect(app.results()).toEqual(["From A.", "From B."]);
  expect(app.seen.find(({ input }) => input === "A")).toMatchObject({
    messages: [{ text: "A" }],
    instructions: expect.stringContaining("Do the task"),
  });
});

test("they are paid from the parent's budget, which they can't overrun together", async () => {
  const look = spyTool("look", { effect: "read" });
  const usage = { input: 0, output: 250 };
  const greedy = ({ turn }) => ({ ...calls(["look", { turn }], ["look", { turn: -turn }]), usage });
  for (const budget of [{ turns: 10 }, { toolCalls: 12 }, { usd: 0.03 }]) {
    look.spy.mockClear();
    const parent = (turn) =>
      turn.turn === 1 ? { ...calls(hand("A"), hand("B"), hand("C")), usage } : greedy(turn);
    const { app, ended } = await family(
      { "Go.": parent, A: greedy, B: greedy, C: greedy },
      { tools: [look], budget, price: { input: 0, output: 10 } },
    );
    const run = await ended();
    const spent = {
      turns: app.seen.length,
      toolCalls: look.spy.mock.calls.length + 3,
      usd: app.seen.length * 0.0025,
    };
    const [[limit, most]] = Object.entries(budget);
    expect(run.children.map(({ status }) => status)).toEqual(Array(3).fill("stopped"));
    expect(spent[limit]).toBeLessThanOrEqual(most + 1e-9);
    expect(run.usage[limit]).toBeCloseTo(spent[limit], 8);
  }
});

test("a child's approval reaches a person, and its write is in the parent's report", async () => {
  const send = spyTool("send", { approval: { approvers: ["lead"] } });
  const { app, ended, asked } = await family(
    { "Go.": [calls(hand("A")), "Done."], A: [calls("send"), "Sent."] },
    { tools: [send] },
  );
  await app.decide(await asked(), "approve", { by: "lead" });
  expect((await ended()).report.done).toMatchObject([{ tool: "send", approvedBy: ["lead"] }]);
  expect(app.results()).toEqual(["Sent.\n[It did: send {}]"]);
  expect(send.spy.mock.calls[0][1].context).toEqual({ customer: "ann" });
});

test.for([
  ["a cancel", "cancel", {}, "cancelled"],
  ["a new message", "messages", { text: "Never mind." }, "succeeded"],
])("%s reaches children and grandchildren", async ([, path, body, status]) => {
  const send = spyTool("send");
  const scripts = { "Go.": [calls(hand("A")), "Done."], A: [calls(hand("B"))], B: [calls("send")] };
  const { app, id, ended, asked } = await family(scripts, { tools: [send], subagents: { depth: 2 } });
  await asked();
  await app.api(`/v1/runs/${id}/${path}`, body);
  expect((await ended()).status).toBe(status);
  const [child] = (await app.view(id)).children;
  expect([child, await app.view(child.id)]).toMatchObject([
    { status: "cancelled" },
    { children: [{ status: "cancelled" }] },
  ]);
  expect([await app.approvals(), send.inputs()]).toEqual([[], []]);
});

test("a child has no tool that its role or its parent lacks, the same mode, and can't go deeper than allowed", async () => {
  const tools = [
    spyTool("look", { effect: "read" }),
    spyTool("tag", { approval: false }),
    spyTool("wipe", { approval: false }),
  ];
  const roles = [
    { name: "narrow", description: "Narrow.", instructions: "", tools: ["tag", "delegate"] },
    { name: "wide", description: "Wide.", instructions: "" },
  ];
  const scripts = {
    "Go.": [calls(hand("A", "narrow")), "Done."],
    A: [calls(hand("B", "wide")), "A."],
    B: [calls("tag"), calls("wipe"), calls(hand("C", "wide")), "B."],
  };
  const { app, ended } = await family(scripts, { mode: "suggest", tools, subagents: { roles, depth: 2 } });
  expect((await ended()).report.proposed).toMatchObject([{ tool: "tag" }]);
  expect(app.seen.findLast(({ input }) => input === "B").results.slice(1)).toEqual([
    expect.stringContaining('no tool named "wipe"'),
    expect.stringContaining("can't hand work on"),
  ]);
  await expect(clerk({ use: [subagents({ roles })] })).rejects.toThrow("only tools that the agent has");
});

test("a child sees its parent's files and hands back its changes, on a model of its own", async () => {
  const save = spyTool("save", {
    effect: "local",
    run: async ({ to, from }, { files }) => files.write(to, from ? `${await files.text(from)}!` : "draft"),
  });
  const model = scriptedModel([calls(["save", { from: "a", to: "b" }]), "Copied."]);
  const roles = [{ name: "helper", description: "Copies.", instructions: "", model }];
  const { app, id, ended } = await family(
    { "Go.": [calls(["save", { to: "a" }], hand("A")), "Done."] },
    { tools: [save], subagents: { roles } },
  );
  await ended();
  expect(app.results()[1]).toBe("Copied.\n[Files changed: b]");
  expect(await (await app.api(`/v1/runs/${id}/artifacts/b`)).text()).toBe("draft!");
});

test("a child's unknown write stays uncertain in its parent's report", async () => {
  const send = spyTool("send", { approval: false, run: () => Promise.reject(new Error("reset")) });
  const { app, id, ended, asked } = await family(
    { "Go.": [calls(hand("A"))], A: [calls("send")] },
    { tools: [send] },
  );
  await asked();
  await app.api(`/v1/runs/${id}/cancel`, {});
  expect((await ended()).report).toMatchObject({
    uncertain: [{ tool: "send" }],
    needsYou: [{ kind: "outcome" }],
  });
});

describe("a child's unknown write is never made again by its parent", () => {
  const scripts = { "Go.": [calls(hand("A")), calls("send"), "Done."], A: [calls("send"), "Sent."] };
  const dropping = () => spyTool("send", { approval: false, run: () => Promise.reject(new Error("reset")) });

  test("a message leaves the question open", async () => {
    const send = dropping();
    const { app, id, asked, ended } = await family(
      { ...scripts, "Go.": [calls(hand("A")), "Done."] },
      { tools: [send] },
    );
    const question = await asked();
    await app.api(`/v1/runs/${id}/messages`, { text: "Any news?" });
    await eventually(async () =>
      expect(await app.trace(question.runId)).toContainEqual(expect.objectContaining({ gently: true })),
    );
    await app.decide(question, "happened");
    expect((await ended()).report).toMatchObject({ done: [{ tool: "send" }], uncertain: [] });
  });

  test.for([
    ["nobody answers", {}, /outcome is unknown/],
    ["the agent is unattended", { unattended: true }, /unattended/],
  ])("the parent fails when %s", async ([, options, reason]) => {
    const send = dropping();
    const { app, asked, ended } = await family(scripts, { tools: [send], ...options });
    if (!options.unattended) await asked().then(() => app.advance("30d"));
    expect(await ended()).toMatchObject({
      status: "failed",
      reason: expect.stringMatching(reason),
      report: { uncertain: [{ tool: "send" }] },
    });
    expect(send.spy).toHaveBeenCalledOnce();
  });
});

test("what needs a person in a child needs one in its parent", async () => {
  const { app, id, asked, ended } = await family(
    { "Go.": [calls(hand("A")), "Done."], A: [calls("send"), "Not sent."] },
    { tools: [spyTool("send")] },
  );
  await asked();
  await eventually(async () => expect((await app.view(id)).children).toMatchObject([{ status: "waiting" }]));
  await app.advance("3d");
  expect((await ended()).report.needsYou).toMatchObject([
    { kind: "expired", message: expect.stringContaining("child run") },
  ]);
});

test("delegating keeps to the order of writes, both ways", async () => {
  const tools = [
    spyTool("pay", { approval: false, run: () => Promise.reject(new ToolError("No funds.")) }),
    spyTool("tell", { approval: false }),
  ];
  const failing = () => Promise.reject(new Error("gone"));
  const { app, ended } = await family(
    { "Go.": [calls("pay", hand("A")), calls(hand("B"), "tell"), "Done."], B: failing },
    { tools },
  );
  expect((await ended()).children).toHaveLength(1);
  expect([app.results()[1], app.results()[3]]).toEqual(
    Array(2).fill(expect.stringContaining("did not happen")),
  );
});

test("afterTool sees a child's answer and a tool's error, and neither shows a bound argument", async () => {
  const tools = [
    spyTool("send", {
      approval: false,
      input: z.object({ to: z.string() }),
      bind: { to: ({ customer }) => customer },
    }),
    spyTool("look", { effect: "read", run: () => Promise.reject(new ToolError("SSN 1")) }),
  ];
  const use = [
    subagents(),
    capability({ name: "mask", afterTool: (_call, { result }) => result.replaceAll("SSN", "***") }),
  ];
  const { app, ended } = await family(
    { "Go.": [calls(hand("A"), "look"), "Done."], A: [calls("send"), "SSN 2"] },
    { tools, use },
  );
  await ended();
  expect(app.results()).toEqual(["*** 2\n[It did: send {}]", "Error: *** 1"]);
});

test("of a file and a folder that two children give one name, one stands", async () => {
  const save = spyTool("save", { effect: "local", run: ({ path }, { files }) => files.write(path, "x") });
  const saving = (path) => [calls(["save", { path }]), "Saved."];
  const { ended } = await family(
    { "Go.": [calls(hand("A"), hand("B")), "Done."], A: saving("out"), B: saving("out/b") },
    { tools: [save] },
  );
  expect((await ended()).artifacts).toBe(1);
});

test.for([
  ["cancel", {}, "cancelled"],
  ["messages", { text: "Never mind." }, "succeeded"],
])("a POST to /%s just as a child is being started reaches that child", async ([route, body, status]) => {
  const handOver = spyTool("hand_over", {
    effect: "read",
    async run(_input, call) {
      await app.api(`/v1/runs/${call.runId}/${route}`, body);
      return call.delegate("helper", "Pay.");
    },
  });
  const pay = spyTool("pay");
  const { app, id, ended } = await family(
    { "Go.": [calls("hand_over"), "Done."], "Pay.": [calls("pay")] },
    { tools: [handOver, pay] },
  );
  expect(await ended()).toMatchObject({ status, children: [{ status: "cancelled" }] });
  expect(await (await app.api(`/v1/runs/${id}/trace`)).text()).not.toContain("worker.lost");
});
