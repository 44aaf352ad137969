import { expect, test } from "vitest";
import { eventually } from "../support/apps.ts";
import { textOf } from "../support/slack-blocks.ts";
import { closes, LEAD, OPS, refunding } from "./setup.ts";

const callsOf = ({ slack }, name) => slack.calls.filter(({ method }) => method === name);

const failed = (app) => eventually(() => expect(JSON.stringify(app.logs)).toContain("was not delivered"));

/** Skips the wait before a failed notice is tried again. */
async function onRetry(app, check) {
  await failed(app);
  await app.advance("20s");
  await eventually(check);
}

test.each([
  ["an expiry", "It has expired.", (app) => app.advance("4d")],
  [
    "a new message",
    "It was withdrawn.",
    (app, { runId }) => app.api(`/v1/runs/${runId}/messages`, { text: "Stop." }),
  ],
  ["the end of the run", "It was withdrawn.", (app, { runId }) => app.api(`/v1/runs/${runId}/cancel`, {})],
  ["a decision elsewhere", "It was denied by operator.", (app, approval) => app.decide(approval, "deny")],
])("a card is closed by %s", async (_what, saying, act) => {
  const app = await refunding();
  await app.go();
  const [card] = await app.posts();
  await act(app, (await app.approvals())[0]);
  await closes(card, saying);
  expect(card.text).toContain(saying);
  expect(app.refund.spy).not.toHaveBeenCalled();
});

test("a card that was still being posted when the run ended is closed too", async () => {
  const app = await refunding();
  const [arrived, posting] = [Promise.withResolvers(), Promise.withResolvers()];
  app.slack.before = () => {
    arrived.resolve();
    return posting.promise;
  };
  const { id } = await app.go();
  await arrived.promise;
  await app.decide((await app.approvals())[0], "approve", { by: "lead" });
  await app.ended(id);
  posting.resolve();
  await closes((await app.posts())[0], "It was approved by lead.");
});

test("a card that was posted twice decides once, and is put right when clicked", async () => {
  const app = await refunding();
  app.slack.before = () => (app.slack.calls.length === 0 ? "lost" : undefined);
  const { id } = await app.go();
  await onRetry(app, () => expect(app.slack.posts()).toHaveLength(2));
  const [forgotten, known] = app.slack.posts();
  await app.slack.click(known, "Approve", LEAD);
  await closes(known, "It was approved by lead.");
  await app.ended(id);

  expect(textOf(await app.press(forgotten, "Approve", LEAD))).toBe(
    "This is closed: it was approved by lead.",
  );
  await closes(forgotten, "It was approved by lead.");
  expect(app.refund.spy).toHaveBeenCalledOnce();
});

test("a deleted card is given up, and the others are still rewritten", async () => {
  const app = await refunding({ rule: { approvers: ["lead", "finance"], channel: undefined } });
  const { id } = await app.go();
  const [, kept] = await app.posts(2);
  app.slack.workspace.messages.shift();
  await app.decide((await app.approvals())[0], "deny");
  await closes(kept, "It was denied by operator.");
  await app.ended(id);
  await eventually(() => expect(callsOf(app, "chat.update")).toHaveLength(2));
  await app.advance("1h");
  await app.settled(id);
  expect(callsOf(app, "chat.update").filter(({ error }) => error)).toMatchObject([
    { error: "message_not_found" },
  ]);
  expect(app.logs.filter(({ level }) => level !== "info")).toEqual([]);
});

test("an outage delays a card and its rewrite, and neither loses them nor fails the run", async () => {
  const app = await refunding();
  app.slack.before = () => "down";
  const { id } = await app.go();
  await failed(app);
  expect(await app.settled(id)).toMatchObject({ status: "waiting" });
  app.slack.before = ({ method }) => (method === "chat.update" ? { status: 500 } : undefined);
  await onRetry(app, () => expect(app.slack.posts()).toHaveLength(1));

  await app.decide((await app.approvals())[0], "approve", { by: "lead" });
  expect(await app.ended(id)).toMatchObject({ status: "succeeded" });
  await eventually(() => expect(callsOf(app, "chat.update")).not.toEqual([]));
  app.slack.before = () => undefined;
  await onRetry(app, () => expect(textOf(app.slack.posts()[0])).toContain("It was approved by lead."));
  expect(app.slack.posts()).toHaveLength(1);
});

test("a 429 is tried again only after its Retry-After", async () => {
  const app = await refunding();
  app.slack.before = () => (app.slack.calls.length === 0 ? { status: 429, retryAfter: 600 } : undefined);
  const { id } = await app.go();
  await failed(app);
  await app.advance("9m");
  await app.settled(id);
  expect(app.slack.calls).toHaveLength(1);
  await app.advance("4m");
  expect(await app.posts()).toMatchObject([{ channel: OPS }]);
});

test("a card waits until the app is invited to its channel, and the log says what to do", async () => {
  const app = await refunding({ workspace: { channels: [{ id: OPS, name: "ops", uninvited: true }] } });
  await app.go();
  await failed(app);
  expect(JSON.stringify(app.logs)).toContain("not_in_channel. Invite the app to the channel");
  app.slack.workspace.channels[0].uninvited = false;
  await onRetry(app, () => expect(app.slack.posts()).toHaveLength(1));
});
