import { expect, test } from "vitest";
import { eventually } from "../support/apps.ts";
import { coder, folder } from "./setup.ts";

/** Its command holds the worktree's path, which is new in each session. */
const asksOnce = async (a) => {
  await a.write("before.txt", "work\n");
  await a.ask(`echo ran >> ${process.cwd()}/ran.txt; echo out`);
  await a.say("Over.");
};
const PARKS = { keepAlive: "1ms" };
const patchOf = (app, run) => app.file(run.id, "changes.patch");

test("a request waits for the operator, and a quick approval reaches the same process", async () => {
  const app = await coder(asksOnce);
  const id = await app.start();
  const command = "echo ran >> <worktree>/ran.txt; echo out";
  expect(await app.asked()).toMatchObject({
    runId: id,
    kind: "action",
    approvers: ["operator"],
    input: { kind: "execute", title: command, input: { command } },
  });
  expect(app.logged("answer")).toEqual([]);

  const run = await app.answer("approve");
  expect(app.logged("answer")).toEqual(["allow_once"]);
  expect(run).toMatchObject({ status: "succeeded", usage: { turns: 1, toolCalls: 1 } });
  expect(run.report.done).toMatchObject([
    {
      input: { title: command },
      approvedBy: ["operator"],
      confirmedBy: "the agent",
      evidence: "It ran. out",
    },
  ]);
});

test("a long wait holds no process, no time and no more money, and the request is then granted once", async () => {
  const app = await coder(asksOnce, {
    ...PARKS,
    approval: { approvers: ["lead"] },
    budget: { usd: 1, perDay: { usd: 1 } },
  });
  const waiting = await app.go();
  expect(waiting.waiting.for).toBe("approval");
  expect(app.leftovers()).toEqual([]);
  expect(await patchOf(app, waiting)).toContain("+work");
  await eventually(() => expect(app.outbox).toMatchObject([{ kind: "approval" }]));

  await app.advance("2d");
  const run = await app.answer("approve", { by: "lead" });
  expect(run).toMatchObject({ status: "succeeded", report: { done: [{ approvedBy: ["lead"] }] } });
  expect(app.logged("answer")).toEqual(["cancelled", "allow_once"]);
  expect(app.logged("prompt")[1]).toContain(`exactly:\n- echo ran >> ${app.logged("cwd")[1]}/ran.txt`);
  expect(await patchOf(app, run)).toContain("@@ -0,0 +1 @@\n+ran\n");
});

test("time that a live agent waits for a person does not count", async () => {
  const app = await coder(asksOnce, { keepAlive: "1h", budget: { time: "7s" } });
  const id = await app.start();
  await app.asked();
  await app.advance("7s");
  await app.answer("approve");
  expect(await app.settled(id)).toMatchObject({ status: "succeeded", usage: { turns: 1 } });
});

test("a grant serves neither a different request nor the same one twice", async () => {
  const app = await coder(async (a) => {
    await a.ask(a.session === 1 ? "echo one" : "echo two");
    await a.ask("echo two");
  }, PARKS);
  await app.go();
  await app.answer("approve");
  expect((await app.asked()).input.title).toBe("echo two");
  expect(app.logged("answer")).not.toContain("allow_once");

  const run = await app.answer("approve");
  expect(run.waiting.for).toBe("approval");
  expect(app.logged("answer").filter((answer) => answer === "allow_once")).toHaveLength(1);
  expect(run.report.done).toMatchObject([{ input: { title: "echo two" } }]);
});

test.each([
  ["the call's own id and time, as Codex sends them, do not make", true, "succeeded"],
  ["arguments of the same names do make", false, "waiting"],
])("%s it a different request", async (_, data, status) => {
  const app = await coder(
    (a) => {
      const rawInput = { call_id: `c${a.session}`, turn_id: `t${a.session}`, started_at_ms: Date.now() };
      return a.ask("true", { call: { rawInput, toolCallId: a.data ? rawInput.call_id : "other" } });
    },
    { ...PARKS, data },
  );
  await app.go();
  expect((await app.answer("approve")).status).toBe(status);
});

test("a diff is shown, and is part of what is approved", async () => {
  const app = await coder(async (a) => {
    const content = [{ type: "diff", path: "a.txt", oldText: "old\n", newText: `new ${a.session}\n` }];
    await a.ask("true", { call: { kind: "edit", rawInput: undefined, content } });
  }, PARKS);
  await app.go();
  expect((await app.asked()).input.details).toContain("-old\n+new 1\n");
  await app.answer("approve");
  expect((await app.asked()).input.details).toContain("+new 2\n");
  expect(app.logged("prompt")[1]).toContain("+new 1\n");
});

test("a denial is a rejection, and nothing runs", async () => {
  const app = await coder(asksOnce);
  await app.start();
  const run = await app.answer("deny");
  expect(app.logged("answer")).toEqual(["reject_once"]);
  expect(run).toMatchObject({ status: "succeeded", report: { done: [] } });
  expect(await patchOf(app, run)).not.toContain("ran.txt");
});

test("a denial's note reaches the agent, and nobody is asked the same again", async () => {
  const app = await coder(asksOnce);
  await app.start();
  const run = await app.answer("deny", { note: "Leave that file alone." });
  expect(run.status).toBe("succeeded");
  expect(app.logged("prompt")[1]).toContain(
    "[Note from operator: Leave that file alone.]\nNot run: operator denied it.",
  );
  expect(app.logged("answer")).toEqual(["cancelled", "reject_once"]);
});

test("an expiry is a denial that needs you", async () => {
  const app = await coder(asksOnce, { ...PARKS, approval: { expiresIn: "1h" } });
  const { id } = await app.go();
  await app.advance("2h");
  const run = await app.settled(id);
  expect(run.report).toMatchObject({ done: [], needsYou: [{ kind: "expired" }] });
  expect(app.logged("answer")).toEqual(["cancelled", "reject_once"]);
});

test("an edit is refused, and a cancel withdraws the approval", async () => {
  const app = await coder(asksOnce);
  const id = await app.start();
  const approval = await app.asked();
  const input = { ...approval.input, input: { command: "echo other" } };
  await expect(app.decide(approval, "approve", { input })).rejects.toThrow(/can't be edited/);
  expect(await app.approvals()).toHaveLength(1);

  await app.api(`/v1/runs/${id}/cancel`, {});
  expect((await app.settled(id)).status).toBe("cancelled");
  expect(await app.approvals()).toEqual([]);
  expect(app.logged("answer")).toEqual(["cancelled"]);
});

test("a rule can let requests through, within budget.toolCalls, and never for always", async () => {
  const app = await coder(
    async (a) => {
      await a.ask("true", { kinds: ["allow_always", "reject_once"] });
      await Promise.all([a.ask("echo 1"), a.ask("echo 2")]);
      await a.ask("echo 3");
    },
    { approval: ({ kind }) => kind !== "execute", budget: { toolCalls: 2 } },
  );
  expect(await app.go()).toMatchObject({ status: "stopped", reason: "It used all 2 of budget.toolCalls." });
  expect(app.logged("answer")).toEqual(["reject_once", "allow_once", "allow_once", "cancelled"]);
});

test("a rule can tell a path in the worktree from one that leaves it, or leads into .git", async () => {
  const seen = new Map();
  const app = await coder(
    async (a) => {
      a.shell(`ln -s ${a.data} out; ln -s ${a.data}/new.txt dangling; mkdir src; ln -s src in`);
      const paths = [
        "a.txt",
        "in/new/a.txt",
        "../a.txt",
        "out/a.txt",
        "out/../a.txt",
        "dangling",
        ".git/config",
      ];
      const edit = (title, call) => a.ask("true", { call: { kind: "edit", title, ...call } });
      for (const path of paths) await edit(path, { locations: [{ path: `${process.cwd()}/${path}` }] });
      await edit("home", { locations: [{ path: "~/a.txt" }] });
      const content = [{ type: "diff", path: `${a.data}/a.txt`, newText: "new\n" }];
      await edit("diff", { locations: [{ path: "a.txt" }], content });
    },
    {
      data: folder(),
      approval({ title, inWorktree }) {
        seen.set(title, inWorktree);
        return false;
      },
    },
  );
  await app.go();
  expect(seen.size).toBe(9);
  expect([...seen.keys()].filter((title) => seen.get(title))).toEqual(["a.txt", "in/new/a.txt"]);
});

test("an unattended agent fails where it would have asked", async () => {
  const app = await coder(asksOnce, { unattended: true });
  expect(await app.go()).toMatchObject({ status: "failed", reason: expect.stringMatching(/unattended/) });
  expect(app.logged("answer")).toEqual(["cancelled"]);
  expect(app.leftovers()).toEqual([]);
});

test("an approved command that is cut short goes to a person, and its grant is not used again", async () => {
  const app = await coder((a) =>
    a.ask("echo deploy", { meanwhile: () => a.session === 1 && process.exit(1) }),
  );
  await app.start();
  const unsure = await app.answer("approve");
  expect(unsure.report.uncertain).toMatchObject([{ input: { title: "echo deploy" } }]);
  expect(app.logged("prompt")).toHaveLength(1);

  const outcome = await app.asked();
  expect(outcome.kind).toBe("outcome");
  await app.advance("5m");
  await app.decide(outcome, "not_happened");
  expect((await app.asked()).kind).toBe("action");
  expect(app.logged("answer")).toEqual(["allow_once"]);
  expect(await app.answer("deny")).toMatchObject({
    status: "succeeded",
    report: { done: [], uncertain: [] },
  });
});

test("an approved edit that is cut short is settled by the snapshot", async () => {
  const app = await coder(async (a) => {
    if (a.session > 1) return a.say(a.shell("cat a.txt"));
    const call = { kind: "edit", locations: [{ path: `${process.cwd()}/a.txt` }] };
    await a.ask("printf half > a.txt", { call, meanwhile: () => process.exit(1) });
  });
  await app.start();
  expect(await app.answer("approve")).toMatchObject({
    status: "succeeded",
    output: "half",
    report: { uncertain: [] },
  });
});

test("an approved command of which the agent never says that it is over is not reported as done", async () => {
  const app = await coder((a) => a.ask("echo deploy", { meanwhile: () => "say nothing" }));
  await app.start();
  const { report } = await app.answer("approve");
  expect(report).toMatchObject({ done: [], uncertain: [{ input: { title: "echo deploy" } }] });
  expect(await app.answer("happened")).toMatchObject({ status: "succeeded", usage: { turns: 1 } });
});
