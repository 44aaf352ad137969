import { describe, expect, test } from "vitest";
import { pay, payerOn } from "../support/paying.ts";
import { until } from "../support/process.ts";
import { available } from "../support/services.ts";
import { STACKS, useServices } from "../support/stacks.ts";

const AGENT_GONE = ["no-agent", "reason", /"payer" is no longer part of the app/];
/** The run's own code notices these, whatever engine drives it. */
const TOOL_CHANGES = [
  ["no-tool", "output", /changed while this call waited. There is no tool named "pay"/],
  ["narrower-input", "output", /changed while this call waited. The arguments do not fit/],
  ["new-default", "output", /other arguments than were approved/],
];

function deploys(stack, services, changes) {
  async function approveAfterDeploy(BUILD) {
    const { app, payments } = await payerOn(stack, services);
    const id = await app.start("payer", [pay("ann", 80)]);
    const approval = await app.approvalOf(id);
    await app.kill();
    await app.restart({ BUILD });
    expect((await fetch(app.link(approval, "lead"))).status).toBe(200);
    expect((await app.approve(approval, "lead")).status).toBe(200);
    return { run: await app.ended(id), payments };
  }

  describe(`a new build replaces the app while a run waits, ${stack.name}`, () => {
    test("the old link resumes it", async () => {
      const { run, payments } = await approveAfterDeploy("next");
      expect(run.status).toBe("succeeded");
      expect(payments).toMatchObject([{ to: "ann", usd: 80, build: "next" }]);
    });

    test.for(changes)(
      "%s: the run says so, and runs nothing in its place",
      async ([build, field, message]) => {
        const { run, payments } = await approveAfterDeploy(build);
        expect(run[field]).toMatch(message);
        expect(run.report.needsYou).toMatchObject([{ message: expect.stringMatching(message) }]);
        expect(payments).toEqual([]);
      },
    );
  });

  test(`SIGTERM lets a write finish, and the next process goes on with no takeover, ${stack.name}`, async () => {
    const reply = Promise.withResolvers();
    const { app, paid } = await payerOn(stack, services, { hold: () => reply.promise });
    const id = await app.start("payer", [pay("ann"), pay("bo")]);
    await until(() => paid().length === 1);
    app.server().signal("SIGTERM");
    await app.server().printed(/Stopping/);
    reply.resolve();
    expect(await app.server().exited).toBe(0);
    expect(paid()).toEqual(["ann"]);

    await app.restart();
    expect((await app.ended(id)).report.done).toMatchObject([
      { confirmedBy: "the tool" },
      { confirmedBy: "the tool" },
    ]);
    expect((await app.trace(id)).map(({ type }) => type)).not.toContain("worker.lost");
  });
}

deploys(STACKS.embedded, {}, [AGENT_GONE, ...TOOL_CHANGES]);

test("a run that keeps crashing its worker fails with the cause, and takes no other run with it", async () => {
  const { app, paid } = await payerOn(
    STACKS.embedded,
    {},
    { hold: () => new Promise((resolve) => setTimeout(resolve, 300)) },
  );
  const bystander = await app.start("payer", [pay("ann"), pay("bo"), pay("cy")]);
  const id = await app.start("payer", [["crash"]]).catch(() => undefined);
  let runs = [];
  await until(async () => {
    try {
      runs = (await app.api("/runs")).items;
    } catch {
      await app.kill();
      await app.restart().catch(() => {});
    }
    return runs.length === 2 && runs.every((run) => run.endedAt);
  }, 170_000);
  expect(runs).toMatchObject([
    {
      id: id ?? expect.any(String),
      status: "failed",
      reason: expect.stringMatching(/5 times in a row.*a call to crash/),
    },
    { id: bystander, status: "succeeded" },
  ]);
  expect(paid()).toEqual(["ann", "bo", "cy"]);
}, 180_000);

describe.skipIf(!available("redis-server", "minio"))("on shared services", () => {
  deploys(STACKS.node, useServices(), [AGENT_GONE]);
});
