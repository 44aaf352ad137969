import { once } from "node:events";
import { simpleParser } from "mailparser";
import { SMTPServer } from "smtp-server";
import { onTestFinished } from "vitest";

const LOGIN = { username: "belay", password: "p@ss word/1" };

/** A real SMTP server for one test. While `refuse` is set, each mail gets a 451 with the text that it returns. */
export async function startSmtp() {
  const smtp = {
    mails: [],
    refused: [],
    refuse: undefined,
    refuseRecipient: (_address) => undefined,
    password: LOGIN.password,
    env: {},
  };
  const server = new SMTPServer({
    disabledCommands: ["STARTTLS"],
    allowInsecureAuth: true,
    disableReverseLookup: true,
    closeTimeout: 1,
    onAuth({ username, password }, _session, done) {
      if (username === LOGIN.username && password === LOGIN.password) done(null, { user: username });
      else done(new Error(`Wrong login ${btoa(password)} ${password}`));
    },
    onRcptTo: ({ address }, _session, done) => done(smtp.refuseRecipient(address)),
    async onData(stream, { envelope }, done) {
      const { subject, text, html, messageId, headers } = await simpleParser(stream);
      const to = envelope.rcptTo.map(({ address }) => address);
      const mail = { to, subject, text, html, messageId, headers: Object.fromEntries(headers) };
      (smtp.refuse ? smtp.refused : smtp.mails).push(mail);
      done(smtp.refuse && Object.assign(new Error(smtp.refuse(mail)), { responseCode: 451 }));
    },
  });
  // A client that gives up resets its connection.
  server.on("error", () => {});
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => new Promise((resolve) => server.close(resolve)));
  const login = `${LOGIN.username}:${encodeURIComponent(LOGIN.password)}`;
  smtp.env = {
    SMTP_URL: `smtp://${login}@127.0.0.1:${server.server.address().port}`,
    BELAY_EMAIL_FROM: "Shop agents <agents@shop.example>",
  };
  return smtp;
}
