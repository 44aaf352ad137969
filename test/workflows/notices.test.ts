import { Webhook } from "standardwebhooks";
import { expect, onTestFinished, test, vi } from "vitest";
import { withOutbox } from "../../node/outbox.ts";
import { linkIn, mailAbout } from "../email/setup.ts";
import { closes, FINANCE, LEAD, PEOPLE, standIn } from "../slack/setup.ts";
import { eventually } from "../support/apps.ts";
import { serveForTest } from "../support/browser.ts";
import { scratchFolder } from "../support/process.ts";
import { startResend } from "../support/resend.ts";
import { labelsOf, textOf } from "../support/slack-blocks.ts";
import { fanningOut, numbered } from "../support/tables.ts";

const people = { lead: { slack: LEAD }, finance: PEOPLE.finance };

async function inSlack(inputs, { rule = {}, ...options } = {}) {
  const slack = await standIn();
  const app = await fanningOut(inputs, {
    env: slack.env,
    people,
    rule: { channel: "#ops", ...rule },
    ...options,
  });
  slack.send = app.fetch;
  await eventually(() => expect(slack.posts()).toHaveLength(1));
  return { ...app, slack, card: slack.posts()[0] };
}

test("a card that shows every row can approve them, but for those that another left out", async () => {
  const app = await inSlack(numbered(3), {
    rule: { approvers: ["lead", "finance"], quorum: 2 },
    tool: { preview: ({ n }) => `Letter ${n}\n9: <!here>` },
  });
  const { card, approval } = app;
  expect(card.text).toBe("Approve 3 calls to send?");
  for (const n of [1, 2, 3])
    expect(textOf(card)).toContain(`${n}: {"n":${n}}\n  Preview: Letter ${n}\n    9: <!here>`);
  await app.decide(approval, "approve", { by: "lead", except: [approval.rows[1].digest] });
  await eventually(() => expect(textOf(card)).toContain("1 left out\n2 (by lead)"));
  await app.slack.click(card, "Approve", FINANCE);
  await closes(card, "It was approved by lead and finance: 2 of 3 calls, with 1 left out.");
  expect(await app.sent()).toEqual([1, 3]);
});

test.each([
  ["500 rows", numbered(500).map(({ n }) => ({ n, to: "Zoë" })), {}],
  ["one long preview", numbered(2), { preview: ({ n }) => ({ after: "x".repeat(n === 2 ? 7000 : 1) }) }],
])("a card with %s offers only the page", async (_what, inputs, tool) => {
  const { card } = await inSlack(inputs, { tool });
  expect(labelsOf(card)).toEqual(["Review"]);
  expect(textOf(card)).toMatch(/too long to show whole.*\n1: \{"n":1/s);
});

test("a mail has the count, the first rows and the link", async () => {
  const resend = await startResend();
  const app = await fanningOut(numbered(40), { env: resend.env });
  const mail = await mailAbout(resend, /^Approve 40 calls to send\?/);
  expect(linkIn(mail)).toBe(app.link(app.approval, "lead"));
  expect(mail.text).toContain("The first 5 of 40 calls:");
  expect(mail.text.match(/\{"n":\d+\}/g)).toEqual(numbered(5).map((input) => JSON.stringify(input)));
});

test("the terminal of `belay dev` names a table and a question as such", async () => {
  const app = await fanningOut(numbered(3), {
    after: (step) => step.ask("go on", { question: "Close the month?", who: { approvers: ["lead"] } }),
  });
  await eventually(() => expect(app.outbox).toHaveLength(1));
  await app.decide(app.approval, "approve", { by: "lead" });
  await eventually(() => expect(app.outbox).toHaveLength(2));
  const [folder, log] = [scratchFolder(), vi.spyOn(console, "log").mockImplementation(() => {})];
  onTestFinished(() => {
    log.mockRestore();
    folder.remove();
  });
  for (const notice of app.outbox) await withOutbox(folder.path, undefined)(notice, {});
  expect(log.mock.calls.map(([text]) => text.split("\n")[0])).toEqual([
    'To lead: approve 3 calls to send, such as {"n":1}?',
    'To lead: answer "Close the month?"',
  ]);
});

test("the report of hundreds of writes is one Slack message, a short mail and a bounded webhook", async () => {
  const [slack, resend] = [await standIn(), await startResend()];
  const [secret, bodies] = [`whsec_${btoa("the receiver's own secret")}`, []];
  const url = await serveForTest(async (request) => {
    bodies.push(await new Webhook(secret).verify(await request.text(), Object.fromEntries(request.headers)));
    return new Response();
  });
  const app = await fanningOut(
    numbered(330).map(({ n }) => ({ n, text: "word ".repeat(800) })),
    {
      env: { ...slack.env, ...resend.env },
      tool: { approval: false, allow: ({ n }) => n <= 300 || "No." },
      reportTo: { slack: "#ops", email: "ops@shop.example", webhook: { url, secret } },
    },
  );
  await eventually(() => expect([slack.posts().length, bodies.length]).toEqual([1, 1]));
  const mail = await mailAbout(resend, /^job has finished/);
  for (const text of [textOf(slack.posts()[0]), mail.text]) {
    for (const part of [
      "send all: 300 of 330 done, 30 failed",
      "In all: 300 × send",
      "and 295 more",
      "and 10 more",
    ])
      expect(text).toContain(part);
    expect(text.length).toBeLessThan(5000);
  }
  expect(textOf(slack.posts()[0])).toContain(`Run ${app.run.id}`);
  const [{ data, omitted }] = bodies;
  expect(JSON.stringify(data).length).toBeLessThan(150_000);
  expect(omitted).toEqual({ done: 300 - data.report.done.length });
  expect(data.report.items).toMatchObject([{ done: 300, failed: 30 }]);
});
