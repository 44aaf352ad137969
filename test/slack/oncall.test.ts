import { describe, expect, onTestFinished, test } from "vitest";
import { startFleet } from "../../examples/oncall/fleet.ts";
import { oncallScript } from "../../examples/oncall/script.ts";
import { eventually } from "../support/apps.ts";
import { launch, runToEnd } from "../support/process.ts";
import { available } from "../support/services.ts";
import { textOf } from "../support/slack-blocks.ts";
import { deployOn, STACKS, useServices } from "../support/stacks.ts";
import { BYSTANDER, closes, LEAD, OPS, standIn } from "./setup.ts";

test("the demo runs with one command, and says that its model is scripted", async () => {
  const demo = launch(process.execPath, ["examples/oncall/demo.ts", "--approve"]);
  onTestFinished(demo.kill);
  const { code, output } = await runToEnd(demo);
  for (const part of [
    "The model is scripted",
    "[ Approve ]",
    "It was approved by oncall.",
    "I restarted checkout",
  ])
    expect(output).toContain(part);
  expect(output).toContain("Restarts: checkout 1, search 0.");
  expect(code).toBe(0);
});

describe.skipIf(!available("redis-server", "minio"))(STACKS.workerd.name, () => {
  const services = useServices();

  test("a mention in the middle of a thread gets a card and an answer there", {
    timeout: 120_000,
  }, async () => {
    const [slack, fleet] = [await standIn(), await startFleet()];
    onTestFinished(fleet.stop);
    const script = (turn) => {
      const reply = oncallScript(turn);
      return typeof reply === "string" ? { text: reply } : reply;
    };
    const env = { ...slack.env, FLEET_URL: fleet.url, ONCALL_MEMBER_ID: LEAD };
    const app = await deployOn(STACKS.workerd, services, "../../slack/oncall-app.ts", script, env);
    slack.send = (path, request) => fetch(`${app.url}${path}`, request);

    const thread = {
      channel: OPS,
      thread_ts: slack.say({ channel: OPS, user: BYSTANDER, text: "checkout hangs" }).ts,
    };
    await slack.mention("/hooks/slack", { ...thread, user: BYSTANDER, text: "can you look?" });
    await eventually(() => expect(slack.posts()).toMatchObject([thread]), 60_000);
    const [card] = slack.posts();

    await slack.click(card, "Approve", BYSTANDER);
    await eventually(() => expect(slack.workspace.ephemeral).toMatchObject([{ ...thread, to: BYSTANDER }]));
    expect(fleet.services[0].restarts).toEqual([]);

    await slack.click(card, "Approve", LEAD);
    await closes(card, "It was approved by oncall.");
    await eventually(() => expect(slack.posts()).toMatchObject([thread, thread]));
    expect(textOf(slack.posts()[1])).toMatch(/^I restarted checkout.*\nDone\n.*approved by oncall/);
    expect(fleet.services[0].restarts).toHaveLength(1);
  });
});
