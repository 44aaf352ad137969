import { scriptedModel } from "belay-agents/testing";
import { expect, test } from "vitest";
import { calls, eventually, spyTool } from "../support/apps.ts";
import { clerk, served, tokenOf, visitor } from "./setup.ts";

test("an unknown price is shown as unknown, and never as nothing", async () => {
  const client = { ...scriptedModel(["Done."]).connect(), cost: () => null };
  const app = await served(clerk([], { model: { name: "homemade", connect: () => client } }));
  const { id, usage } = await app.run("clerk", "Go.");
  expect(usage.usd).toBe(null);
  const { text } = await visitor(app, tokenOf("auditor"));
  for (const path of ["/runs", `/runs/${id}`]) {
    expect(await text(path)).toContain("unknown");
    expect(await text(path)).not.toContain("$0.00");
  }
  expect(await text("/charts")).toContain("<h2>Spend</h2><strong>unknown</strong>");
});

test("a run of 500 turns is shown a page at a time", async () => {
  const script = ({ turn }) => (turn < 500 ? calls(["look", { turn }]) : "Done.");
  const budget = { turns: 500, toolCalls: 500, usd: 1000 };
  const app = await served(clerk(script, { tools: [spyTool("look", { effect: "read" })], budget }));
  const { id } = await app.run("clerk", "Go.");
  const { text } = await visitor(app, tokenOf("auditor"));
  const page = await text(`/runs/${id}?page=2`);
  expect(page.match(/class="span"/g)).toHaveLength(50);
  expect(page).toContain("51 to 100 of 999");
});

test("a refused edit comes back as it was typed, and decides nothing", async () => {
  const app = await served(clerk([calls("pay"), "Done."], { tools: [spyTool("pay")] }));
  await app.run("clerk", "Go.");
  const [{ id, digest }] = await app.approvals();
  const { post } = await visitor(app, tokenOf("oncall"));
  const reply = await post(`/approvals/${id}`, { decision: "approve", digest, input: "{half" });
  expect(reply.status).toBe(400);
  expect(await reply.text()).toMatch(/not valid JSON.*\{half<\/textarea>/s);
  expect(await app.approvals()).toHaveLength(1);
});

test("an unknown write is asked about, and asked about again before its run is continued", async () => {
  const pay = spyTool("pay", { approval: false, run: () => Promise.reject(new Error("reset")) });
  const app = await served(clerk([calls("pay"), "Done."], { tools: [pay] }));
  const [first, second] = [await app.run("clerk", "Go."), await app.run("clerk", "Go.")];
  const { id, digest } = (await app.approvals()).find(({ runId }) => runId === first.id);
  const today = await visitor(app, tokenOf("oncall"));
  expect(await today.text(`/approvals/${id}`)).toContain('value="happened"');
  await today.post(`/approvals/${id}`, { decision: "happened", digest });
  expect((await app.settled(first.id)).status).toBe("succeeded");

  await app.advance("31d");
  await eventually(async () => expect((await app.settled(second.id)).endedAt).toBeTruthy());
  const { text, post } = await visitor(app, tokenOf("oncall"));
  const path = `/runs/${second.id}/continue`;
  const [, name] = /type="radio" name="([^"]+)"/.exec(await text(path));
  expect((await post(path)).status).toBe(409);
  await post(path, { [name]: "happened" });
  expect((await app.settled(second.id)).status).toBe("succeeded");
  expect(pay.spy).toHaveBeenCalledTimes(2);
});
