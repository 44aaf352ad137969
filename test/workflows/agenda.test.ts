import { expect, onTestFinished, test, vi } from "vitest";
import { Lease } from "../../src/run/lease.ts";
import { Agenda } from "../../src/workflows/agenda.ts";
import { eventually, spyTool } from "../support/apps.ts";
import { job, range, statuses } from "./setup.ts";

test("items that wait for a table, or for a place after it, are not looked at in every round", async () => {
  const looks = vi.spyOn(Agenda.prototype, "stepsFor");
  onTestFinished(() => looks.mockRestore());
  const send = spyTool("send");
  const app = await job({
    tools: [send],
    run: (_, step) => step.each("all", range(150), { concurrency: 1 }, (n, step) => step.tool(send, { n })),
  });
  await app.go();
  expect(statuses((await app.answer("approve")).output)).toEqual(Array(150).fill("done"));
  expect(send.inputs().map(({ n }) => n)).toEqual(range(150));
  // Looking at all of them comes to about 900 for each item.
  expect(looks.mock.results.flatMap(({ value }) => value).length / 150).toBeLessThan(60);
});

test("decisions that come while other items work do not have the journal folded anew", async () => {
  const refolds = vi.spyOn(Lease.prototype, "dropProposals");
  onTestFinished(() => refolds.mockRestore());
  const approveNext = async () => {
    const [approval] = await app.approvals();
    if (approval) await app.decide(approval, "approve");
  };
  const send = spyTool("send", { run: approveNext });
  const app = await job({
    tools: [send],
    run: (_, step) => step.each("all", range(10), { together: false }, (n, step) => step.tool(send, { n })),
  });
  const { id } = await app.go();
  await approveNext();
  expect(statuses((await app.ended(id)).output)).toEqual(Array(10).fill("done"));
  expect(send.inputs().map(({ n }) => n)).toEqual(range(10));
  expect(refolds).not.toHaveBeenCalled();
});

test.for(["a decision", "its time"])(
  "an item that is set aside goes on at %s, while another works",
  async (cause) => {
    const woken = Promise.withResolvers();
    const send = spyTool("send");
    const app = await job({
      tools: [send],
      run: (_, step) =>
        step.each("all", range(2), { together: false }, async (n, step) => {
          if (n === 2) return step.run("work", () => woken.promise);
          await (cause === "its time" ? step.sleep("nap", "100ms") : step.tool(send, { n }));
          return step.run("wake", () => woken.resolve("ok"));
        }),
    });
    const run = app.go();
    if (cause === "a decision") {
      await eventually(async () => expect(await app.approvals()).toHaveLength(1));
      await app.decide((await app.approvals())[0], "approve");
    }
    expect(statuses((await run).output)).toEqual(["done", "done"]);
  },
);
