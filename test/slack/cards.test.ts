import { askPerson } from "belay-agents";
import { expect, test } from "vitest";
import { z } from "zod";
import { calls, eventually, spyTool } from "../support/apps.ts";
import { buttonsOf, labelsOf, textOf } from "../support/slack-blocks.ts";
import { closes, FINANCE, inSlack, LEAD, OPS, refunding } from "./setup.ts";

test("a card in the rule's channel shows all that will run, and then who approved it", async () => {
  const app = await refunding({
    context: z.object({ customer: z.string() }),
    tool: {
      input: z.object({ usd: z.number().transform((usd) => usd * 100) }),
      preview: () => ({ summary: "Pays back $80.", before: "paid\nshipped\n", after: "refunded\nshipped\n" }),
    },
  });
  const { id } = await app.go({ customer: "C-7" });
  const [card] = await app.posts();
  const [{ expiresAt }] = await app.approvals();
  expect(card).toMatchObject({ channel: OPS, text: "Approve refund?" });
  expect(labelsOf(card)).toEqual(["Approve", "Deny", "Review"]);
  const shown = [`clerk asks @${LEAD}`, "Does refund.", "Pays back $80.", '"usd": 80\n', '"usd": 8000\n'];
  for (const part of [...shown, '"customer": "C-7"', "-paid\n+refunded", "It came back unused.", expiresAt])
    expect(textOf(card)).toContain(part);

  expect((await app.slack.click(card, "Approve", LEAD)).status).toBe(200);
  expect((await app.ended(id)).report.done).toMatchObject([{ tool: "refund", approvedBy: ["lead"] }]);
  await closes(card, "It was approved by lead.");
  expect(textOf(card)).toContain('"usd": 80\n');
  expect(app.slack.calls.filter(({ error }) => error)).toEqual([]);
});

test("a card links to its run in the console, which asks for a token, also once it is closed", async () => {
  const app = await refunding();
  const { id } = await app.go();
  const [card] = await app.posts();
  const links = () => JSON.stringify(card.blocks).match(/http[^"]+/g);
  expect(links()).toEqual([`http://localhost/runs/${id}`]);
  expect((await app.fetch(links()[0])).headers.get("location")).toBe(`/login?next=%2Fruns%2F${id}`);
  await app.slack.click(card, "Deny", LEAD);
  await closes(card, "It was denied");
  expect(links()).toEqual([`http://localhost/runs/${id}`]);
});

test("without a channel, each approver gets a direct message without their own link, and a denial closes them all", async () => {
  const app = await refunding({ rule: { approvers: ["lead", "finance"], channel: undefined } });
  const { id } = await app.go();
  const cards = await app.posts(2);
  expect(cards.map(({ channel }) => channel).sort()).toEqual(["D0FINANCE", "D0LEAD"]);
  expect(JSON.stringify(app.slack.calls)).not.toContain("/approve/");

  await app.slack.click(
    cards.find(({ channel }) => channel === "D0FINANCE"),
    "Deny",
    FINANCE,
  );
  for (const card of cards) await closes(card, "It was denied by finance.");
  await app.ended(id);
  expect(app.refund.spy).not.toHaveBeenCalled();
});

test("a reminder and an escalation say so, and whoever it was escalated to can decide", async () => {
  const app = await refunding({ rule: { remindAfter: "1h", escalate: { after: "2h", to: ["finance"] } } });
  const { id } = await app.go();
  await app.posts(1);
  await app.advance("61m");
  await app.posts(2);
  await app.advance("1h");
  const cards = await app.posts(3);
  expect(cards).toMatchObject([
    { channel: OPS, text: "Approve refund?" },
    { channel: "D0LEAD", text: "Reminder: Approve refund?" },
    { channel: "D0FINANCE", text: "Escalated: Approve refund?" },
  ]);
  await eventually(() => expect(textOf(cards[0])).toContain(`asks @${LEAD}, @${FINANCE}`));

  await app.slack.click(cards[0], "Approve", FINANCE);
  for (const card of cards) await closes(card, "It was approved by finance.");
  expect((await app.ended(id)).report.done).toHaveLength(1);
});

test("an unknown outcome is put to a person, with the id to look for", async () => {
  const run = () => Promise.reject(new Error("The socket closed."));
  const app = await refunding({ tool: { run } });
  const { id } = await app.go();
  await app.slack.click((await app.posts())[0], "Approve", LEAD);
  const [, card] = await app.posts(2);
  expect(card.text).toBe("Did refund happen?");
  expect(labelsOf(card)).toEqual(["It happened", "It did not: run it again", "Review"]);
  expect(textOf(card)).toContain("The socket closed.");
  expect(textOf(card)).toContain(app.refund.operationIds()[0]);

  await app.slack.click(card, "It happened", LEAD);
  expect((await app.ended(id)).report.done).toMatchObject([{ confirmedBy: "lead" }]);
  await closes(card, "It happened, says lead.");
});

const LONG_CHOICE = "Refund it, but only once the parcel is back in the warehouse";

test.each([
  { choices: ["Refund", "Replace"], labels: ["Refund", "Replace"] },
  { choices: ["Choice 2", LONG_CHOICE], labels: ["Choice 1", "Choice 2"] },
])("a question's choices are buttons: $labels", async ({ choices, labels }) => {
  const app = await inSlack({
    tools: [askPerson({ who: { approvers: ["lead"] } })],
    script: ({ results }) => results[0] ?? calls(["ask_person", { question: "What now?", choices }]),
  });
  const { id } = await app.go();
  const [card] = await app.posts();
  expect(labelsOf(card)).toEqual([...labels, "Review"]);
  for (const part of ["What now?", ...choices]) expect(textOf(card)).toContain(part);

  await app.slack.click(card, labels[1], LEAD);
  expect((await app.ended(id)).output).toContain(choices[1]);
  await closes(card, "It was answered by lead.");
});

test("more budget is granted with a click", async () => {
  const app = await inSlack({
    tools: [spyTool("look", { effect: "read" })],
    budget: { turns: 1, ask: { approvers: ["lead"] } },
    script: [calls("look"), "Done."],
  });
  const { id } = await app.go();
  const [card] = await app.posts();
  expect(card.text).toBe("More budget for clerk?");
  expect(textOf(card)).toContain("Approving gives it 1 more turn");
  await app.slack.click(card, "Approve", LEAD);
  expect((await app.ended(id)).status).toBe("succeeded");
});

test("the operator's card in the alerts channel has no buttons, and says how to decide", async () => {
  const alerts = { slack: "#alerts", email: "ops@shop.example" };
  const app = await refunding({ tool: { approval: true }, alerts });
  await app.go();
  const [card] = await app.posts();
  const [approval] = await app.approvals();
  expect(card.channel).toBe("C0ALERTS");
  expect(buttonsOf(card)).toEqual([]);
  expect(textOf(card)).toContain(`belay link ${approval.id} operator`);
  await app.decide(approval, "approve");
  await closes(card, "It was approved by operator.");
});

test("an operator who has a member id decides with a click", async () => {
  const app = await refunding({ tool: { approval: true }, alerts: { slack: FINANCE } });
  const { id } = await app.go();
  await app.slack.click((await app.posts())[0], "Approve", FINANCE);
  expect((await app.ended(id)).report.done).toMatchObject([{ approvedBy: ["operator"] }]);
});

test.each([
  ["its arguments are too long", { input: { letter: "word ".repeat(2000) } }],
  ["its preview is too long", { tool: { preview: () => ({ before: "", after: "line\n".repeat(400) }) } }],
  [
    "Slack's limit is lower than expected",
    { input: { letter: "x".repeat(5000) }, workspace: { maxBlocksChars: 5000 } },
  ],
])("a card offers only Review if %s", async (_why, options) => {
  const app = await refunding(options);
  await app.go();
  const [card] = await app.posts();
  expect(labelsOf(card)).toEqual(["Review"]);
  expect(textOf(card)).toContain("too long to show whole");
  await app.decide((await app.approvals())[0], "deny");
  await closes(card, "It was denied by operator.");
});
