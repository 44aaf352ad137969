import { once } from "node:events";
import { createServer } from "node:net";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { worker } from "../../functions/worker.ts";
import { mailChecks } from "../../node/doctor/mail.ts";
import { openMailer } from "../../node/mailer.ts";
import { needsTls } from "../../node/smtp.ts";
import { readSettings } from "../../src/settings.ts";
import { eventually } from "../support/apps.ts";
import { startResend } from "../support/resend.ts";
import { startSmtp } from "../support/smtp.ts";
import { linkIn, mailAbout, mailingApp } from "./setup.ts";

const BASE = { BELAY_API_TOKEN: "token", BELAY_SECRET: "secret", BELAY_PUBLIC_URL: "http://localhost" };
const MAIL = { id: "1", to: "lead@shop.example", subject: "Hello", text: "Hello", html: "<p>Hello</p>" };

const settingsOf = (env) => readSettings({ ...BASE, ...env });
const send = async (env, mail = {}, signal = new AbortController().signal) =>
  (await openMailer(settingsOf(env))).send({ ...MAIL, ...mail }, signal);
const doctor = (env) => mailChecks({ settings: settingsOf(env) })[0].run(new AbortController().signal);

/** Waits for a try to fail, ends the outage, and moves the clock to the next try. */
async function retried(app, server) {
  await eventually(() => expect(JSON.stringify(app.logs)).toContain("will be tried again"));
  server.refuse = undefined;
  await app.advance("5s");
  await eventually(() => expect(server.mails).not.toEqual([]));
}

describe("SMTP", () => {
  test("an outage delays a mail, under one Message-ID, and the run goes on", async () => {
    const smtp = await startSmtp();
    smtp.refuse = (mail) => `Blocked ${linkIn(mail)} from ${smtp.password}`;
    const app = await mailingApp(smtp);
    const { run, approval } = await app.go();
    await retried(app, smtp);
    expect(smtp.mails).toMatchObject([{ messageId: smtp.refused[0].messageId }]);
    expect(smtp.mails[0].messageId).toMatch(/^<\w+@shop\.example>$/);
    const logs = JSON.stringify(app.logs);
    expect(logs).toContain("451 Blocked");
    for (const secret of [smtp.password, linkIn(smtp.mails[0]).split(".").at(-1)])
      expect(logs).not.toContain(secret);
    await app.decide(approval, "approve", { by: "lead" });
    expect((await app.settled(run.id)).status).toBe("succeeded");
  });

  test("a server that never answers is hung up on", async () => {
    const controller = new AbortController();
    const hungUp = Promise.withResolvers();
    const server = createServer((socket) => {
      socket.on("error", () => {}).on("close", hungUp.resolve);
      socket.resume();
      controller.abort(new Error("timed out"));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    const env = { SMTP_URL: `smtp://127.0.0.1:${server.address().port}`, BELAY_EMAIL_FROM: "a@shop.example" };
    await expect(send(env, {}, controller.signal)).rejects.toThrow(/^SMTP: .*(abort|timed out)/i);
    await hungUp.promise;
  });

  test("a password needs TLS beyond this machine", async () => {
    const urls = ["u:p@mail.example", "u:p@mail.example?requireTLS=false", "u:p@127.0.0.1", "mail.example"];
    expect(urls.map((url) => needsTls(new URL(`smtp://${url}`)))).toEqual([true, false, false, false]);
    const { env, mails } = await startSmtp();
    await expect(send({ ...env, SMTP_URL: `${env.SMTP_URL}?requireTLS=true` })).rejects.toThrow(/STARTTLS/);
    expect(mails).toEqual([]);
  });

  test("the doctor logs in and sends nothing, and never shows a password", async () => {
    const { env, mails } = await startSmtp();
    expect(await doctor(env)).toMatchObject({
      status: "ok",
      text: expect.stringContaining("takes the login"),
    });
    await expect(doctor({ ...env, SMTP_URL: env.SMTP_URL.replace("word", "wrong") })).rejects.toThrow(
      /^SMTP: the server refused the login \(535\)\.$/,
    );
    expect(mails).toEqual([]);
  });

  test("is a set-up error on a Worker", async () => {
    const logged = vi.spyOn(console, "error").mockImplementation(() => {});
    onTestFinished(() => logged.mockRestore());
    const env = { ...BASE, ...(await startSmtp()).env };
    expect((await worker({}).fetch(new Request("http://localhost/healthz"), env)).status).toBe(503);
    expect(logged.mock.calls[0][0]).toContain("unset SMTP_URL");
  });
});

describe("Resend", () => {
  test("a mail whose reply was lost is sent once", async () => {
    const resend = await startResend();
    resend.faults.push("lose the reply");
    const app = await mailingApp(resend, {
      send: { approval: { approvers: ["lead", "intern"], quorum: 2 } },
    });
    const { approval } = await app.go();
    const mail = await mailAbout(resend, /^Approve send/);
    await app.decide(approval, "approve", { by: "intern" });
    await retried(app, resend);
    await eventually(() => expect(resend.requests).toEqual(["POST 200", "POST 200"]));
    expect(resend.mails).toEqual([mail]);
    expect(mail).toMatchObject({
      to: ["lead@shop.example"],
      headers: { "Auto-Submitted": "auto-generated" },
    });
  });

  test("an outage delays a report, and the run has succeeded", async () => {
    const resend = await startResend();
    resend.faults.push([502, "<html>Bad gateway</html>"]);
    const app = await mailingApp(resend, { script: ["All done."], reportTo: { email: "team@shop.example" } });
    expect((await app.go()).run.status).toBe("succeeded");
    await retried(app, resend);
    expect(resend.mails).toMatchObject([{ text: expect.stringContaining("> All done.") }]);
  });

  test("a changed body is a new mail and no conflict", async () => {
    const { env, mails } = await startResend();
    for (const text of ["One", "One", "Two"]) await send(env, { text });
    expect(mails.map(({ text }) => text)).toEqual(["One", "Two"]);
  });

  test("a rate limit says when to come back, and no error holds the key", async () => {
    const { env, faults } = await startResend();
    const reply = { name: "rate_limit_exceeded", message: `Slow down, ${env.RESEND_API_KEY}` };
    faults.push([429, reply, { "retry-after": "7" }]);
    await expect(send(env)).rejects.toMatchObject({
      afterMs: 7000,
      message: "Resend: HTTP 429 rate_limit_exceeded: Slow down, …",
    });
    await expect(send({ ...env, RESEND_API_KEY: "re_pasted\nbadly" })).rejects.toThrow(
      /^Resend: (?!.*pasted)/s,
    );
  });

  test("the doctor checks the key and the domain, and sends nothing", async () => {
    const { env, keys, requests } = await startResend();
    const full = { ...env, RESEND_API_KEY: keys.full };
    expect(await doctor(env)).toMatchObject({ status: "ok", text: expect.stringContaining("can only send") });
    expect(await doctor(full)).toMatchObject({ status: "ok", text: expect.stringContaining("is verified") });
    for (const from of ["a@new.example", "a@other.example"])
      expect((await doctor({ ...full, BELAY_EMAIL_FROM: from })).status).toBe("fail");
    await expect(doctor({ ...env, RESEND_API_KEY: "re_wrong" })).rejects.toThrow("API key is invalid");
    expect(requests.join()).not.toContain("POST");
  });

  test.each(["agents", "a@shop.example, b@shop.example", "A\r\nBcc: b <a@shop.example>"])(
    "the sender %j is a set-up error",
    async (from) => {
      const { env } = await startResend();
      await expect(send({ ...env, BELAY_EMAIL_FROM: from })).rejects.toMatchObject({ name: "SetupError" });
    },
  );
});
