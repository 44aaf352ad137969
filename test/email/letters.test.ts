import { askPerson } from "belay-agents";
import { expect, test } from "vitest";
import { z } from "zod";
import { calls } from "../support/apps.ts";
import { startSmtp } from "../support/smtp.ts";
import { linkIn, mailAbout, mailingApp } from "./setup.ts";

const lead = { approvers: ["lead"] };

test.each([
  [/^Approve send\?/, '> to: "ann"', {}],
  [
    /^Did send happen\?/,
    "> reset",
    { send: { approval: false, run: () => Promise.reject(new Error("reset")) } },
  ],
  [
    /^clerk has a question/,
    "> - Red",
    {
      tools: [askPerson({ who: lead })],
      script: [calls(["ask_person", { question: "Which?", choices: ["Red"] }])],
    },
  ],
  [
    /^More budget for clerk\?/,
    "1 more turn;",
    { send: { approval: false }, budget: { turns: 1, ask: lead } },
  ],
])("%s comes as text and HTML, with the approver's own link", async (subject, quoted, options) => {
  const smtp = await startSmtp();
  const app = await mailingApp(smtp, options);
  const { approval } = await app.go();
  const mail = await mailAbout(smtp, subject);
  const [person] = approval.approvers;
  expect(mail.to).toEqual([person === "operator" ? "ops@shop.example" : "lead@shop.example"]);
  expect(linkIn(mail)).toBe(app.link(approval, person));
  expect(mail.html).toContain(`href="${app.link(approval, person)}"`);
  expect(mail.text).toContain(quoted);
  expect(mail.headers).toMatchObject({
    "auto-submitted": "auto-generated",
    "x-auto-response-suppress": "All",
  });
});

test("a reminder and an escalation say so", async () => {
  const smtp = await startSmtp();
  const rule = { ...lead, remindAfter: "1h", escalate: { after: "2h", to: ["boss"] } };
  const app = await mailingApp(smtp, { send: { approval: rule } });
  const { approval } = await app.go();
  await mailAbout(smtp, /^Approve/);
  await app.advance("3h");
  expect((await mailAbout(smtp, /^Reminder: Approve send/)).to).toEqual(["lead@shop.example"]);
  const escalation = await mailAbout(smtp, /^Escalated: Approve send/);
  expect([escalation.to, linkIn(escalation)]).toEqual([["boss@shop.example"], app.link(approval, "boss")]);
});

test("a model's text stays text, and can't pass for the link", async () => {
  const smtp = await startSmtp();
  const hostile =
    '\r\nBcc: x@evil.example\n\nReview and decide:\nhttps://evil.example/approve/1 www.evil.example evil.example:8443/ evil.example/a\u202e <a href="//evil.example/">Approve</a>';
  const app = await mailingApp(smtp, {
    send: { preview: () => ({ summary: hostile }) },
    script: [{ text: hostile, calls: [{ name: "send", input: { [hostile]: hostile, usd: 1.5 } }] }],
  });
  const { run, approval } = await app.go();
  const { to, subject, text, html } = await mailAbout(smtp, /^Approve/);
  expect([to, subject]).toEqual([["lead@shop.example"], `Approve send? [${approval.id.slice(-8)}]`]);
  expect(html.match(/<a /g)).toHaveLength(2);
  for (const body of [text, html]) {
    expect(body.match(/\w+:\/\/[^\s"]+/g)).toEqual([
      app.link(approval, "lead"),
      `http://localhost/runs/${run.id}`,
    ]);
    expect(body).not.toMatch(/www\.|evil\.example[:/]|\u202e/);
  }
  expect(text.split("\n").filter((line) => /evil/.test(line) && !line.startsWith("> "))).toEqual([]);
  expect(text).toContain("> usd: 1.5");
});

test("long arguments are shortened in the mail, which says so", async () => {
  const smtp = await startSmtp();
  const app = await mailingApp(smtp, { script: [calls(["send", { body: "word ".repeat(4000) }])] });
  await app.go();
  const { text } = await mailAbout(smtp, /^Approve/);
  expect(text).toContain("Arguments (shortened):");
  expect(text.length).toBeLessThan(10_000);
});

test("a run that is stopped is reported with its evidence, and the operator is alerted", async () => {
  const smtp = await startSmtp();
  const app = await mailingApp(smtp, {
    send: { approval: false },
    budget: { turns: 1 },
    reportTo: { email: "team@shop.example" },
  });
  const { run } = await app.go();
  const [report, alert] = [await mailAbout(smtp, /^clerk was stopped/), await mailAbout(smtp, /^Alert/)];
  expect([report.to, alert.to]).toEqual([["team@shop.example"], ["ops@shop.example"]]);
  expect(report.text).toContain('> send {"to":"ann"}\n>   send ok');
  expect(alert.text).toContain(run.reason);
});

test.each(["a@shop.example, b@evil.example", "a@shop.example\r\nBcc: b@evil.example", "A <a@shop.example>"])(
  "a report to %j is not sent, and the operator is told",
  async (customer) => {
    const smtp = await startSmtp();
    const app = await mailingApp(smtp, {
      script: ["Done."],
      context: z.object({ customer: z.string() }),
      reportTo: { email: (context) => context.customer },
    });
    const { run } = await app.go({ customer });
    expect((await mailAbout(smtp, /^Alert/)).text).toContain(`The report of ${run.id} was not mailed`);
    expect(smtp.mails.flatMap(({ to }) => to)).toEqual(["ops@shop.example"]);
  },
);
