import { webhook } from "belay-agents";
import { expect, test } from "vitest";
import { calls, eventually, spyTool } from "../support/apps.ts";
import { textOf } from "../support/slack-blocks.ts";
import { inSlack, LEAD, OPS } from "./setup.ts";

const reportTo = { slack: "#ops" };
const roomy = { perStep: { outputTokens: 100_000 } };

test("a report has the answer as text, and what was done", async () => {
  const answer = "<!channel> see <https://evil.example|the docs> & *this*";
  const tools = [spyTool("label", { approval: false })];
  const app = await inSlack({ reportTo, tools, script: [calls(["label", { as: "bug" }]), answer] });
  const { id } = await app.go();
  const [report] = await app.posts();
  expect(textOf(report)).toBe(`${answer}\nDone\n• label {"as":"bug"}\nRun ${id}`);
  expect(report.text).toBe("&lt;!channel&gt; see &lt;https://evil.example|the docs&gt; &amp; *this*");
  expect(app.slack.calls[0].args).toMatchObject({
    mrkdwn: "false",
    unfurl_links: "false",
    unfurl_media: "false",
  });
});

test("a report says what is uncertain, and what needs a person", async () => {
  const pay = spyTool("pay", { approval: false, run: () => Promise.reject(new Error("The socket closed.")) });
  const app = await inSlack({ reportTo, tools: [pay], script: [calls("pay")] });
  const { id } = await app.go();
  await app.api(`/v1/runs/${id}/cancel`, {});
  const text = textOf((await app.posts())[0]);
  expect(text).toMatch(/^clerk was cancelled\n/);
  expect(text).toContain(`May have happened\n• pay {}, operation id ${pay.operationIds()[0]}`);
  expect(text).toContain("Needs a person\n• Find out whether pay happened.");
});

test("a run that fails gives its reason, in its report and in an alert", async () => {
  const app = await inSlack({ reportTo, alerts: { slack: "#alerts" }, script: [] });
  const { reason } = await app.go();
  const posts = await app.posts(2);
  const textIn = (id) => textOf(posts.find(({ channel }) => channel === id));
  expect(textIn(OPS)).toContain(`clerk failed\n${reason}`);
  expect(textIn("C0ALERTS")).toContain(`A run of "clerk" failed: ${reason}`);
});

test("a long answer goes on in its thread, and a 429 midway neither loses nor repeats a part", async () => {
  const answer = Array.from({ length: 1500 }, (_, index) => `Zeile ${index}: größer 🧗`).join("\n");
  const app = await inSlack({ reportTo, budget: roomy, script: [answer] });
  app.slack.before = () => (app.slack.calls.length === 2 ? { status: 429, retryAfter: 1 } : undefined);
  const { id } = await app.go();
  await eventually(() => expect(textOf(app.slack.posts().at(-1))).toContain(`Run ${id}`));
  const [first, ...rest] = app.slack.posts();
  expect(rest.length).toBeGreaterThan(2);
  expect(new Set(rest.map(({ thread_ts }) => thread_ts))).toEqual(new Set([first.ts]));
  expect([first, ...rest].map(textOf).join("")).toBe(`${answer}\nRun ${id}`);
});

test("an answer that would bury its thread says how much is left out, and where it is", async () => {
  const app = await inSlack({ reportTo, budget: roomy, script: ["x".repeat(110_000)] });
  const { id } = await app.go();
  expect(textOf((await app.posts(11))[10])).toContain(
    `10000 more characters are left out. GET /v1/runs/${id}`,
  );
});

test("a slash command in a channel that the app can't post in is answered by direct message", async () => {
  const app = await inSlack({
    script: ["Hello."],
    on: [webhook({ name: "in", sender: "slack", secret: "s" })],
  });
  const command = new URLSearchParams({
    command: "/ask",
    text: "hi",
    user_id: LEAD,
    channel_id: "C0PRIVATE",
    trigger_id: "1.2.a",
  });
  await app.deliver("in", command.toString());
  const [reply] = await app.posts();
  expect([reply.channel[0], textOf(reply)]).toEqual(["D", expect.stringContaining("Hello.")]);
});

test("each destination that keeps failing gets an alert that names it", async () => {
  const app = await inSlack({
    reportTo: { slack: ({ to }) => to },
    alerts: { slack: "#alerts" },
    script: ["Done."],
  });
  for (const to of ["#typo", "#gone"]) await app.go({ to });
  await eventually(async () => {
    await app.advance("3m");
    expect(app.slack.posts().map(textOf).sort()).toEqual([
      expect.stringContaining("#gone"),
      expect.stringContaining("#typo"),
    ]);
  });
});
