import { expect, test } from "vitest";
import { startBilling } from "../../examples/invoices/billing.ts";
import { invoicesScript } from "../../examples/invoices/script.ts";
import { eventually } from "../support/apps.ts";
import { problemsOf, startExample } from "./setup.ts";

const startAt = "2027-03-01T01:30:00Z";

/** The app on its first night, with invoices that are 1, 2, 3... days late. */
async function firstNight(count, script = invoicesScript) {
  const billing = await startBilling(count, Date.parse(startAt));
  const app = await startExample("invoices", script, {
    standIn: billing,
    env: { BILLING_URL: billing.url },
    startAt,
  });
  const json = async (path) => (await app.api(path)).json();
  const opened = (kind) =>
    eventually(async () => {
      const approval = (await app.approvals()).find((each) => each.kind === kind);
      expect(approval).toBeDefined();
      return approval;
    });
  const ended = ({ runId }) =>
    eventually(async () => {
      const run = await json(`/v1/runs/${runId}`);
      expect(run.endedAt).not.toBeNull();
      return run;
    });
  async function night(wait) {
    await app.advance(wait);
    return opened("action");
  }
  async function approve(table, except = []) {
    await app.decide(table, "approve", { by: "finance", except });
    return ended(table);
  }
  const sent = () => billing.sent.map(({ invoice, stage }) => `${invoice} #${stage}`).sort();
  return { app, billing, table: await night("1h"), night, approve, ended, sent };
}

const itemsOf = ({ rows }) => rows.map(({ item }) => item);

test("an unticked, a bouncing and a paid invoice each affect only themselves", async () => {
  const { billing, table, approve, sent } = await firstNight(5);
  expect(table.approvers).toEqual(["finance"]);
  billing.bouncing.add(billing.invoices[2].email);
  billing.invoices[3].owedCents = 0;
  const run = await approve(table, [table.rows[1].digest]);
  expect(sent()).toEqual(["INV-1001 #1", "INV-1005 #1"]);
  expect(billing.sent.find(({ invoice }) => invoice === "INV-1001")).toMatchObject({
    to: "ap@customer1.example",
    text: expect.stringContaining("Invoice INV-1001 was due on 2027-02-28, and $40.00 is unpaid."),
  });
  expect(run).toMatchObject({
    status: "succeeded",
    report: {
      items: [{ done: 2, declined: 1, failed: 1, skipped: 1 }],
      needsYou: [{ message: expect.stringMatching(/INV-1003.*bounces/) }],
    },
  });
});

test("a night whose approval expires has failed, and is no accepted job", async () => {
  const { app, table, ended, sent } = await firstNight(3);
  await app.advance("21h");
  const run = await ended(table);
  expect([sent(), run.status, run.acceptance]).toEqual([[], "failed", null]);
  expect(problemsOf(run)).toEqual(["The approval expired, so the reminders were not sent."]);
});

test("the second night asks only about what was left out and what has reached its next stage", async () => {
  const { table, night, approve, sent } = await firstNight(14);
  await approve(table, [table.rows[0].digest]);
  const second = await night("1d");
  expect(itemsOf(second)).toEqual(["INV-1001 #1", "INV-1013 #2"]);
  expect((await approve(second)).report.items).toMatchObject([{ done: 2, skipped: 12 }]);
  expect(sent()).toEqual([...itemsOf(table), "INV-1013 #2"].sort());
});

test("a reminder that can't be looked up goes to finance, after the others, and is not sent again", async () => {
  const { app, billing, table, ended, sent } = await firstNight(4);
  billing.beforeReply = ({ invoice }) => {
    if (invoice !== "INV-1002") return;
    billing.unreadable.add(invoice);
    throw new Error("lost");
  };
  await app.decide(table, "approve", { by: "finance" });
  await eventually(() => expect(sent()).toEqual(itemsOf(table)));
  const question = await eventually(async () => {
    await app.settled(table.runId);
    const [open] = await app.approvals();
    if (!open) await app.advance("5m");
    expect(open).toMatchObject({ kind: "outcome", approvers: ["finance"], input: { invoice: "INV-1002" } });
    return open;
  });
  await app.decide(question, "happened", { by: "finance" });
  expect(await ended(table)).toMatchObject({ status: "succeeded", report: { items: [{ done: 4 }] } });
  expect(sent()).toEqual(itemsOf(table));
});

test("a draft that names a sum or a site of its own never reaches the table", async () => {
  const openings = { 1: "Pay 5 dollars.", 2: "Pay at shop.example now." };
  const script = (turn) => {
    const opening = turn.input.includes("rarely") && openings[/"stage":\s*(\d)/.exec(turn.input)[1]];
    return opening ? { text: JSON.stringify({ opening, closing: "Thanks." }) } : invoicesScript(turn);
  };
  const { table, approve } = await firstNight(15, script);
  expect(JSON.stringify(table.rows)).not.toMatch(/dollars|shop\.example/);
  expect((await approve(table)).report.items).toMatchObject([{ done: 10, failed: 5 }]);
});

test.each([
  [0, (sent) => sent.pop()],
  [2, (sent) => sent.push(sent.at(-1))],
])("the run fails if billing shows a reminder %i times", async (times, meddle) => {
  const { billing, table, approve } = await firstNight(3);
  billing.beforeReply = ({ invoice }) => invoice === "INV-1002" && meddle(billing.sent);
  const run = await approve(table);
  expect(run.status).toBe("failed");
  expect(problemsOf(run)).toEqual([`Billing shows reminder 1 of INV-1002 ${times} times.`]);
});
