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
  return { ...app, ...agent, ended: () => app.ended(id) };
}

const threeTimes = async (step, coder) => {
  for (const name of ["one", "two", "three"]) await step.agent(name, coder, "Go.");
};

test("what it reports counts against the workflow's budget", async () => {
  const app = await flow((a) => a.cost(0.8), { budget: { usd: 1.5 } }, threeTimes);
  expect(await app.ended()).toMatchObject({ status: "stopped", usage: { usd: 1.6 } });
  expect(app.logged("prompt")).toHaveLength(2);
});

test("if it reports nothing, the workflow's cost is unknown and its budget is used up all the same", async () => {
  const app = await flow(() => {}, { budget: { usd: 2 } }, threeTimes);
  expect(await app.ended()).toMatchObject({ status: "stopped", usage: { usd: null } });
  expect(app.logged("prompt")).toHaveLength(2);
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
