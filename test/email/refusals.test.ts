import { expect, test } from "vitest";
import { eventually } from "../support/apps.ts";
import { startResend } from "../support/resend.ts";
import { startSmtp } from "../support/smtp.ts";
import { mailAbout, mailingApp } from "./setup.ts";

async function smtpSays(responseCode, text) {
  const smtp = await startSmtp();
  smtp.refuseRecipient = (address) =>
    address === "lead@shop.example" ? Object.assign(new Error(text), { responseCode }) : undefined;
  return smtp;
}

async function resendSays(statusCode, message) {
  const resend = await startResend();
  resend.faults.push([statusCode, { statusCode, name: "validation_error", message }]);
  return resend;
}

const logged = (app, words) => app.logs.filter(({ message }) => message.includes(words));

test.each([
  ["SMTP", () => smtpSays(550, "5.1.1 User unknown in relay recipient table")],
  ["an older SMTP", () => smtpSays(550, "No such user here")],
  ["Resend", () => resendSays(422, "Invalid `to` field.")],
])("an approver whose address %s refuses is not tried again, and needs a person", async (_, start) => {
  const server = await start();
  const app = await mailingApp(server);
  const { run, approval } = await app.go();
  const alert = await mailAbout(server, /alert/i);
  expect([alert.to, alert.text]).toEqual([["ops@shop.example"], expect.stringContaining(approval.id)]);
  await eventually(async () => {
    const { items } = await (await app.api("/v1/search?attention=true")).json();
    expect(items).toMatchObject([
      { id: run.id, attention: expect.stringContaining("mail to lead was refused") },
    ]);
  });
  await app.advance("1h");
  await app.decide(approval, "approve", { by: "lead" });
  const { status, report } = await app.settled(run.id);
  expect([status, report.needsYou]).toMatchObject(["succeeded", [{ kind: "flagged" }]]);
  expect([logged(app, "is dropped").length, logged(app, "tried again"), server.mails.length]).toEqual([
    1,
    [],
    1,
  ]);
});

test.each([
  ["greylisting", () => smtpSays(450, "4.2.0 Try later")],
  ["a missing login", () => smtpSays(530, "Log in first")],
  ["a refusal to relay", () => smtpSays(550, "Relaying denied")],
  ["a refused sender", () => smtpSays(553, "5.7.1 Not owned by user")],
  ["a full mailbox", () => smtpSays(550, "Mailbox is full")],
  ["a listed address", () => smtpSays(550, "Your IP is blacklisted")],
  ["a mailbox that is off for now", () => smtpSays(550, "5.2.1 Receiving mail too quickly")],
  ["a wrong key", () => resendSays(400, "API key is invalid")],
  ["an unverified domain", () => resendSays(403, "The domain is not verified.")],
  ["a wrong sender", () => resendSays(422, "Invalid `from` field.")],
])("a mail is tried again after %s, which can be mended", async (_, start) => {
  const app = await mailingApp(await start());
  await app.go();
  await eventually(() => expect(logged(app, "will be tried again")).not.toEqual([]));
});
