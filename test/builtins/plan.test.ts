import { notes, plan, subagents } from "belay-agents";
import { expect, test } from "vitest";
import { calls, clerk, eventually, spyTool } from "../support/apps.ts";

const steps = (status, ...texts) => ({ steps: texts.map((text) => ({ text, status })) });
const propose = (...texts) => ["propose_plan", steps("pending", ...texts)];

async function planner(script, options = {}) {
  const pay = spyTool("pay", { approval: false });
  const tools = [pay, spyTool("look", { effect: "read" })];
  const use = [plan({ approval: { approvers: ["lead"] } })];
  const app = await clerk({ tools, use, script: [...script, "Done."], ...options });
  return { app, pay, run: await app.go() };
}

test("a to-do list is replaced whole, and shown with the run", async () => {
  const { run, pay } = await planner(
    [calls("pay", ["update_plan", steps("pending", "A", "B")]), calls(["update_plan", steps("done", "B")])],
    { use: [plan()] },
  );
  expect(run.shown).toEqual({ plan: steps("done", "B") });
  expect(pay.spy).toHaveBeenCalledOnce();
});

test.for(["ask", "auto"])(
  "in the mode %s, writes wait for the plan's approval and reads do not",
  async (mode) => {
    const tick = ["update_plan", steps("done", "Pay")];
    const { app, pay, run } = await planner(
      [calls("look", "pay"), calls(tick), calls(propose("Pay"), "pay"), calls(tick)],
      { mode },
    );
    expect(run.shown).toEqual({});
    expect(app.results()).toEqual([
      "look ok",
      expect.stringContaining("must approve your plan first"),
      expect.stringContaining("No plan is approved yet"),
    ]);
    expect(await app.approvals()).toMatchObject([{ tool: "propose_plan", preview: { text: "1. Pay\n" } }]);
    expect(pay.spy).not.toHaveBeenCalled();

    const ended = await app.answer("approve", { by: "lead" });
    expect(ended).toMatchObject({ status: "succeeded", shown: { plan: { ...tick[1], approved: true } } });
    expect(pay.spy).toHaveBeenCalledOnce();
  },
);

test("a denied plan allows nothing", async () => {
  const { app, pay } = await planner([calls(propose("Pay"), "pay"), calls("pay")]);
  expect((await app.answer("deny", { by: "lead" })).status).toBe("succeeded");
  expect(pay.spy).not.toHaveBeenCalled();
});

test("other steps need approval again, and an approver's edit is the plan", async () => {
  const { app } = await planner([
    calls(propose("Pay all")),
    calls(["update_plan", steps("done", "Pay all")]),
    calls(propose("Pay one", "Pay two")),
  ]);
  await app.answer("approve", { by: "lead", input: steps("pending", "Pay one") });
  expect(app.results()[1]).toContain("To change the steps, call propose_plan");
  expect(await app.approvals()).toMatchObject([
    { preview: { before: "1. Pay one\n", after: "1. Pay one\n2. Pay two\n" } },
  ]);
  expect((await app.answer("deny", { by: "lead" })).shown.plan.steps).toEqual(
    steps("pending", "Pay one").steps,
  );
});

test("handing a write to a subagent does not get round the plan", async () => {
  const pay = spyTool("pay", { approval: false });
  const delegate = ["delegate", { role: "helper", task: "Pay." }];
  const app = await clerk({
    tools: [pay],
    use: [plan({ approval: true }), subagents()],
    script: ({ input, results }) => results[0] ?? calls(input.includes("Pay.") ? "pay" : delegate),
  });
  const id = await app.start();
  await eventually(async () => expect((await app.view(id)).output).toContain("must approve your plan first"));
  expect(pay.spy).not.toHaveBeenCalled();
});

test("an unknown approver is a start-up error", async () => {
  await expect(clerk({ use: [plan({ approval: { approvers: ["nobody"] } })] })).rejects.toThrow(/nobody/);
});

test("a note goes into the case record", async () => {
  const { app, run } = await planner([calls(["note", { text: "Order A-1 is a gift." }])], { use: [notes()] });
  expect((await (await app.api(`/v1/runs/${run.id}/record`)).json()).notes).toEqual(["Order A-1 is a gift."]);
});
