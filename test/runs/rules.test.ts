import { askPerson } from "belay-agents";
import { describe, expect, test } from "vitest";
import { calls, clerk, eventually, spyTool } from "../support/apps.ts";

const people = {
  lead: { email: "lead@shop.example", slack: "ULEAD" },
  finance: { email: "finance@shop.example" },
  chief: { email: "chief@shop.example" },
};

async function asking(approval, { requester = undefined, alerts = undefined, ...toolOptions } = {}) {
  const pay = spyTool("pay", { approval, ...toolOptions });
  const app = await clerk({ people, alerts, tools: [pay], script: [calls(["pay", { usd: 80 }]), "Done."] });
  const { id } = await (await app.api("/v1/runs", { agent: "clerk", input: "Go.", requester })).json();
  const run = await app.settled(id);
  const told = () => app.outbox.map(({ occasion, to }) => `${occasion} ${to}`).sort();
  return { app, pay, run, told, open: async () => (await app.approvals())[0] };
}

describe("people who are worked out at run time", () => {
  test("get their own link, and decide through it", async () => {
    const { app, pay, run } = await asking(async () => ({
      approvers: [{ email: "Ann.Lee+x@client.example" }],
    }));
    await eventually(() => expect(app.outbox).toHaveLength(1));
    const [{ link, approval, person }] = app.outbox;
    expect(person).toEqual({ email: "Ann.Lee+x@client.example" });
    await app.fetch(link, {
      method: "POST",
      body: new URLSearchParams({ decision: "approve", digest: approval.digest }),
    });
    expect((await app.settled(run.id)).report.done).toMatchObject([
      { approvedBy: ["ann.lee+x@client.example"] },
    ]);
    expect(pay.spy).toHaveBeenCalledOnce();
  });

  test("count once, however they are written", async () => {
    const lead = ["lead", { email: "LEAD@shop.example" }, { slack: "ULEAD" }];
    const ann = [{ email: "ann@x.example" }, { slack: "UANN" }, { email: "ann@x.example", slack: "UANN" }];
    const { open } = await asking(() => ({ approvers: [...lead, ...ann] }));
    expect((await open()).approvers).toEqual(["lead", "ann@x.example"]);
    const { app } = await asking(() => ({ approvers: lead, quorum: 2 }));
    expect(app.results()[0]).toContain("can never be met");
  });
});

describe("notRequester", () => {
  test.for([{ slack: "ULEAD" }, { email: "Lead@Shop.example" }])(
    "leaves out the requester, known as %o",
    async (requester) => {
      const { app, open } = await asking(
        { approvers: ["lead", "finance"], notRequester: true },
        { requester },
      );
      const approval = await open();
      expect(approval.approvers).toEqual(["finance"]);
      await expect(app.decide(approval, "approve", { by: "lead" })).rejects.toThrow("Only finance");
    },
  );

  test("leaves out whoever can't be told from the requester", async () => {
    const { open } = await asking(
      { approvers: ["lead", "finance"], notRequester: true },
      { requester: { slack: "UOTHER" } },
    );
    expect((await open()).approvers).toEqual(["lead"]);
  });

  test("goes straight to the escalation if nobody else is left, and otherwise refuses", async () => {
    const rule = { approvers: ["lead"], notRequester: true };
    const requester = { slack: "ULEAD" };
    const escalated = await asking({ ...rule, escalate: { after: "1d", to: ["chief"] } }, { requester });
    expect((await escalated.open()).approvers).toEqual(["chief"]);
    const refused = await asking(rule, { requester });
    expect(refused.app.results()[0]).toContain("not to be the requester");
    expect(refused.pay.spy).not.toHaveBeenCalled();
  });
});

describe("as time passes", () => {
  test("those who have not decided are reminded once", async () => {
    const { app, run, told } = await asking({ approvers: ["lead", "finance"], quorum: 2, remindAfter: "4h" });
    await eventually(() => expect(told()).toHaveLength(2));
    await app.answer("approve", { by: "lead" });
    for (const _ of [1, 2]) {
      await app.advance("4h");
      await app.settled(run.id);
    }
    await eventually(() => expect(told()).toEqual(["new finance", "new lead", "reminder finance"]));
  });

  test("an escalation lets further people decide, and edit", async () => {
    const { app, run, told, open, pay } = await asking({
      approvers: ["lead"],
      escalate: { after: "1d", to: ["chief"] },
    });
    await expect(app.decide(await open(), "approve", { by: "chief" })).rejects.toThrow("Only lead");
    await app.advance("1d");
    await app.settled(run.id);
    await eventually(() => expect(told()).toEqual(["escalation chief", "new lead"]));
    await app.answer("approve", { by: "chief", input: { usd: 70 } });
    expect(pay.inputs()).toEqual([{ usd: 70 }]);
  });

  test("it expires at a given time", async () => {
    const expiresAt = new Date(Date.now() + 5 * 86_400_000);
    const { app, run, open } = await asking(() => ({ expiresAt }));
    expect((await open()).expiresAt).toBe(expiresAt.toISOString());
    await app.advance("5d");
    expect((await app.settled(run.id)).report.needsYou).toMatchObject([{ kind: "expired" }]);
    expect(await app.trace(run.id)).toContainEqual(
      expect.objectContaining({ type: "approval.closed", how: "expired" }),
    );
  });

  test("a time that has passed expires it at once", async () => {
    const { run, pay } = await asking(() => ({ expiresAt: "2020-01-01T00:00:00Z" }));
    expect(run.report.needsYou).toMatchObject([{ kind: "expired" }]);
    expect(pay.spy).not.toHaveBeenCalled();
  });
});

test.for([
  [({ usd }) => `Pays $${usd}.`, { text: "Pays $80." }],
  [
    () => ({ summary: "A change.", before: "a", after: "b" }),
    { summary: "A change.", before: "a", after: "b" },
  ],
  [() => Promise.reject(new Error("down")), { text: "There is no preview: down" }],
  [() => "x".repeat(300_000), { text: "There is no preview: it is over 200 KB." }],
])("a preview goes with the approval, and never holds it up", async ([preview, shown]) => {
  const { open } = await asking(true, { preview });
  expect((await open()).preview).toEqual(shown);
});

describe("a question", () => {
  const question = ["ask_person", { question: "Which size?", choices: ["S", "M"] }];
  async function asked(turn = calls(question)) {
    const send = spyTool("send", { approval: false });
    const app = await clerk({
      people,
      tools: [askPerson({ who: { approvers: ["lead"] } }), send],
      script: [turn, "Done."],
    });
    return { app, send, run: await app.go() };
  }

  test("waits for its answer, which is all that the model gets", async () => {
    const { app, run } = await asked();
    expect(run.report.needsYou).toMatchObject([{ kind: "question" }]);
    await expect(app.answer("approve", { by: "lead" })).rejects.toThrow('"answer" or "deny"');
    await expect(app.answer("answer", { by: "lead" })).rejects.toThrow("give one");
    await expect(app.answer("answer", { answer: "M" })).rejects.toThrow("Only lead");
    expect((await app.answer("answer", { by: "lead", answer: "M" })).report).toMatchObject({
      done: [],
      needsYou: [],
    });
    expect(app.results()).toEqual(["lead answered: M"]);
  });

  test("keeps the same turn's writes from running before the answer is read", async () => {
    const { app, send } = await asked(calls(question, "send"));
    await app.answer("answer", { by: "lead", answer: "Don't." });
    expect(app.results()[1]).toContain("you had not seen the answer");
    expect(send.spy).not.toHaveBeenCalled();
  });

  test("that nobody answers lets the model go on", async () => {
    const { app, run } = await asked();
    await app.advance("3d");
    await app.settled(run.id);
    expect(app.results()).toEqual(["Nobody answered in time."]);
  });
});

describe("an agent that is set to ask for more budget", () => {
  const ask = { approvers: ["finance"] };
  const look = spyTool("look", { effect: "read" });
  const busy = (budget, options = {}) =>
    clerk({
      people,
      tools: [look],
      budget: { ...budget, ask },
      script: ({ turn }) => calls(["look", { turn }]),
      ...options,
    });

  test.for([
    ["turns", { turns: 2 }, { turns: 4 }],
    ["toolCalls", { toolCalls: 2 }, { toolCalls: 4 }],
  ])("gets as many %s again when approved, and stops when denied", async ([limit, budget, usage]) => {
    const app = await busy(budget);
    expect((await app.go()).report.needsYou).toMatchObject([
      { kind: "budget", approvalId: expect.any(String) },
    ]);
    expect(await app.approvals()).toMatchObject([{ kind: "budget", input: { limit, used: 2, more: 2 } }]);
    await expect(app.answer("approve", { by: "finance", input: { more: 99 } })).rejects.toThrow("only with");
    expect(await app.answer("approve", { by: "finance" })).toMatchObject({ status: "waiting", usage });
    expect(await app.answer("deny", { by: "finance" })).toMatchObject({
      status: "stopped",
      usage,
      reason: expect.stringContaining("finance denied"),
    });
  });

  test("spends no more money than was granted, and stops when nobody answers", async () => {
    const script = ({ turn }) => ({ ...calls(["look", { turn }]), usage: { input: 10, output: 250 } });
    const app = await busy({ usd: 0.01 }, { script, price: { input: 0, output: 10 } });
    const first = await app.go();
    const second = await app.answer("approve", { by: "finance" });
    expect(first.usage.usd).toBeLessThanOrEqual(0.01);
    expect(second.usage.usd).toSatisfy((usd) => usd > 0.01 && usd <= 0.02);
    await app.advance("3d");
    expect(await app.settled(first.id)).toMatchObject({
      status: "stopped",
      usage: second.usage,
      report: { needsYou: [{ kind: "stopped" }] },
    });
    expect(await app.approvals()).toEqual([]);
  });
});

describe("the operator, at the address of one of the people,", () => {
  const alerts = { email: "lead@shop.example" };

  test("is not a second vote", async () => {
    const { open } = await asking({ approvers: ["lead", "operator", "finance"], quorum: 2 }, { alerts });
    expect((await open()).approvers).toEqual(["lead", "finance"]);
  });

  test("can't approve that person's request", async () => {
    const { open } = await asking(
      { approvers: ["operator", "finance"], notRequester: true },
      { alerts, requester: { slack: "ULEAD" } },
    );
    expect((await open()).approvers).toEqual(["finance"]);
  });
});

test("an edit after an escalation does not get the new rule's escalation for free", async () => {
  const small = { approvers: ["lead"], escalate: { after: "1h", to: ["finance"] } };
  const large = { approvers: ["chief"], escalate: { after: "2d", to: ["lead"] } };
  const { app, run, open, pay } = await asking(({ usd }) => (usd > 100 ? large : small));
  await app.advance("1h");
  await app.settled(run.id);
  await app.answer("approve", { by: "lead", input: { usd: 90_000 } });
  expect([(await open()).approvers, pay.inputs()]).toEqual([["chief"], []]);
});

test("a call that nobody may approve needs a person, and an alert says so", async () => {
  const { app, run } = await asking(
    { approvers: ["lead"], notRequester: true },
    { requester: { slack: "ULEAD" } },
  );
  expect(run.report.needsYou).toMatchObject([{ kind: "not_run", tool: "pay" }]);
  await eventually(() =>
    expect(app.outbox).toMatchObject([
      { kind: "alert", text: expect.stringContaining("Nobody can be asked") },
    ]),
  );

  const budget = { turns: 1, ask: { notRequester: true } };
  const broke = await clerk({
    budget,
    tools: [spyTool("look", { effect: "read" })],
    script: [calls("look")],
  });
  expect(await broke.go()).toMatchObject({
    status: "stopped",
    reason: expect.stringContaining("Nobody can be asked"),
  });
});

test("an escalation that would come after the expiry is a start-up error", async () => {
  await expect(asking({ approvers: ["lead"], escalate: { after: "4d", to: ["chief"] } })).rejects.toThrow(
    "expire before",
  );
});
