import { defineApp, workflow } from "belay-agents";
import { testApp } from "belay-agents/testing";
import { expect, onTestFinished } from "vitest";
import { eventually, spyTool } from "./apps.ts";

const PEOPLE = { lead: { email: "lead@shop.example" }, boss: { email: "boss@shop.example" } };

export const numbered = (length) => Array.from({ length }, (_, index) => ({ n: index + 1 }));

/** Runs a workflow that calls `send` with each of `inputs`, until it waits or ends. By default "lead" approves. */
export async function fanningOut(
  inputs,
  { env = {}, people = PEOPLE, rule = {}, tool = {}, key = undefined, after = undefined, ...options } = {},
) {
  const send = spyTool("send", { approval: { approvers: ["lead"], ...rule }, ...tool });
  const job = workflow({
    name: "job",
    tools: [send],
    async run(_, step) {
      await step.each("send all", inputs, { key }, (input, step) => step.tool(send, input));
      return after?.(step);
    },
    ...options,
  });
  const app = await testApp(defineApp({ people, workflows: [job] }), { env });
  onTestFinished(app.close);
  const run = await app.run("job");
  const [approval] = await app.approvals();
  /** The `n` of each call that was made, once the run has ended. */
  async function sent() {
    await eventually(async () => expect((await app.settled(run.id)).endedAt).not.toBeNull());
    return send
      .inputs()
      .map(({ n }) => n)
      .sort((a, b) => a - b);
  }
  return { ...app, send, run, approval, sent };
}
