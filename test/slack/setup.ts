import { agent, defineApp } from "belay-agents";
import { scriptedModel, testApp } from "belay-agents/testing";
import { expect, onTestFinished } from "vitest";
import { duration } from "../../src/util/duration.ts";
import { calls, eventually, spyTool } from "../support/apps.ts";
import { startSlack } from "../support/slack.ts";
import { labelsOf, textOf } from "../support/slack-blocks.ts";

export const [LEAD, FINANCE, AUDITOR, BYSTANDER] = ["U0LEAD", "U0FINANCE", "U0AUDITOR", "U0BYSTANDER"];
export const OPS = "C0OPS";

export const PEOPLE = {
  lead: { slack: LEAD, email: "lead@shop.example" },
  finance: { slack: FINANCE },
  auditor: { email: "auditor@shop.example" },
};

const WORKSPACE = {
  members: [
    { id: LEAD, real_name: "Lead" },
    { id: FINANCE, real_name: "Finance" },
    { id: AUDITOR, profile: { email: "Auditor@shop.example" } },
    { id: BYSTANDER, real_name: "Bystander", profile: { email: "bystander@shop.example" } },
  ],
  channels: [
    { id: OPS, name: "ops" },
    { id: "C0ALERTS", name: "alerts" },
  ],
};

export async function standIn(workspace = {}) {
  const slack = await startSlack({ ...WORKSPACE, ...workspace });
  onTestFinished(slack.stop);
  return slack;
}

/** An app with one agent, "clerk", that is installed in a stand-in Slack. */
export async function inSlack({ script, workspace = {}, alerts = {}, ...options }) {
  const slack = await standIn(workspace);
  const clerk = agent({ name: "clerk", model: scriptedModel(script), instructions: "Help.", ...options });
  const app = await testApp(defineApp({ people: PEOPLE, alerts, agents: [clerk] }), { env: slack.env });
  onTestFinished(app.close);
  let [runId, aheadMs] = [undefined, 0];
  slack.send = app.fetch;
  slack.now = () => Date.now() + aheadMs;
  return {
    ...app,
    slack,
    async go(context = undefined) {
      const run = await app.run("clerk", "Go.", context);
      runId = run.id;
      return run;
    },
    /** Moves Slack's clock too. It first lets sends finish, which would otherwise look as if they had crashed. */
    async advance(by) {
      await app.settled(runId);
      aheadMs += duration.parse(by);
      await app.advance(by);
    },
    /** The app's messages, once there are this many. */
    posts: (count = 1) =>
      eventually(() => {
        expect(slack.posts()).toHaveLength(count);
        return slack.posts();
      }),
    /** Clicks, and resolves to what the clicker alone was told. */
    async press(card, label, member) {
      const before = slack.workspace.ephemeral.length;
      expect((await slack.click(card, label, member)).status).toBe(200);
      return eventually(() => {
        expect(slack.workspace.ephemeral.slice(before)).toMatchObject([
          { to: member, channel: card.channel },
        ]);
        return slack.workspace.ephemeral[before];
      });
    },
    ended: (id) =>
      eventually(async () => {
        const run = await app.settled(id);
        expect(run.endedAt).not.toBeNull();
        return run;
      }),
  };
}

/** An app whose agent makes one refund, which by default the lead approves in #ops. */
export async function refunding({ rule = {}, input = { usd: 80 }, tool = {}, ...options } = {}) {
  const refund = spyTool("refund", { approval: { approvers: ["lead"], channel: "#ops", ...rule }, ...tool });
  const script = [{ text: "It came back unused.", ...calls(["refund", input]) }, "Done."];
  return { refund, ...(await inSlack({ script, tools: [refund], ...options })) };
}

/** Waits for a card to lose its buttons and say this. */
export const closes = (card, saying) =>
  eventually(() => {
    expect(textOf(card)).toContain(saying);
    expect(labelsOf(card)).toEqual([]);
  });
