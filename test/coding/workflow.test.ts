import { setTimeout } from "node:timers/promises";
import { workflow } from "belay-agents";
import { acpAgent, gitRepo } from "belay-agents/coding";
import { expect, test } from "vitest";
import { eventually } from "../support/apps.ts";
import { appOf, newRepository, scriptedAgent } from "./setup.ts";

async function flow(script, options, run) {
  const agent = scriptedAgent(script);
  const coder = acpAgent({ name: "coder", repo: gitRepo({ path: newRepository().path }), ...agent.program });
  const app = await appOf([
    coder,
    workflow({ name: "flow", ...options, run: (_, step) => run(step, coder, agent) }),
  ]);
  const id = await app.start("flow");
  const resume = () => app.api(`/v1/runs/${id}/continue`, {});
  return { ...app, ...agent, id, resume, ended: () => app.ended(id) };
}

const threeTimes = async (step, coder) => {
  for (const name of ["one", "two", "three"]) await step.agent(name, coder, "Go.");
};

test("what it reports counts against the workflow's budget", async () => {
  const app = await flow((a) => a.cost(0.8), { budget: { usd: 1.5 } }, threeTimes);
  expect(await app.ended()).toMatchObject({ status: "stopped", usage: { usd: 1.6 } });
  expect(app.logged("prompt")).toHaveLength(2);
});

test("if it reports nothing, the workflow's cost is unknown and its budget is used up all the same, for good", async () => {
  const app = await flow(() => {}, { budget: { usd: 1 } }, threeTimes);
  expect(await app.ended()).toMatchObject({ status: "stopped", usage: { usd: null } });
  expect(app.logged("prompt")).toHaveLength(1);
  await app.resume();
  expect((await app.ended()).status).toBe("stopped");
  expect(app.logged("prompt")).toHaveLength(2);
});

test("a workflow that is continued runs only the agent's step that failed again, on the work so far", async () => {
  const app = await flow(
    async (a) => {
      a.log("saw", a.shell("ls").trim().split("\n"));
      if (a.session === 1) await a.ask("echo deploy");
      await a.write(`${a.session}.txt`, "Text.");
      return a.session === 2 ? "refusal" : "end_turn";
    },
    { budget: { usd: 5 } },
    async (step, coder) => {
      for (const name of ["one", "two"]) await step.agent(name, coder, "Go.");
    },
  );
  await app.decide(await app.asked(), "approve");
  expect((await app.ended()).status).toBe("failed");
  await app.resume();
  expect(await app.ended()).toMatchObject({ status: "succeeded", report: { done: [{}], needsYou: [] } });
  expect(app.logged("answer")).toEqual(["allow_once"]);
  expect(app.logged("saw").at(-1)).toEqual(["1.txt", "2.txt", "README.md"]);
  expect(await app.file(app.id, "changes.patch")).toMatch(/1\.txt.*2\.txt.*3\.txt/s);
});

test("a workflow is not continued where the agent failed after an approved action", async () => {
  const app = await flow((a) => a.ask("echo deploy").then(() => "refusal"), {}, threeTimes);
  await app.decide(await app.asked(), "approve");
  await app.ended();
  expect((await (await app.resume()).json()).error.message).toContain("after a write");
});

test("once it is no longer needed it is ended, after what a person approved has finished", async () => {
  const app = await flow(
    async (a) => {
      await a.ask("echo deploy", { meanwhile: a.released });
      await a.cancelled;
      return "cancelled";
    },
    {},
    (step, coder, agent) =>
      Promise.race([
        step.agent("code", coder, "Go."),
        step.run("lose interest", () =>
          eventually(() => expect(agent.logged("answer")).toEqual(["allow_once"])),
        ),
      ]),
  );
  const approval = await app.asked();
  await app.decide(approval, "approve");
  await eventually(async () =>
    expect(await app.trace(approval.runId)).toContainEqual(expect.objectContaining({ gently: true })),
  );
  // Longer than it takes a session to look at its journal.
  await setTimeout(1200);
  app.release();
  expect(await app.ended()).toMatchObject({
    children: [{ status: "cancelled" }],
    report: { done: [{ input: { title: "echo deploy" } }], uncertain: [] },
  });
  expect(app.leftovers()).toEqual([]);
});
