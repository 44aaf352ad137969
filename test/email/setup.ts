import { agent, defineApp } from "belay-agents";
import { scriptedModel, testApp } from "belay-agents/testing";
import { expect, onTestFinished } from "vitest";
import { calls, eventually, spyTool } from "../support/apps.ts";

export const linkIn = ({ text }) => /^http\S+\/approve\/\S+$/m.exec(text)?.[0];
export const codeIn = ({ text }) => /^\d{6}$/m.exec(text)?.[0];

/** The first mail whose subject matches, once it has come. */
export const mailAbout = (server, subject) =>
  eventually(() => {
    const mail = server.mails.find((each) => subject.test(each.subject));
    expect(mail).toBeDefined();
    return mail;
  });

/** An app that mails through `server`, if there is one. By default its agent asks "lead" to approve `send`. */
export async function mailingApp(
  server,
  { script = [calls(["send", { to: "ann" }]), "Done."], send: sendOptions = {}, env = {}, ...options } = {},
) {
  const send = spyTool("send", { approval: { approvers: ["lead"] }, ...sendOptions });
  const seen = [];
  const model = scriptedModel((turn) => {
    seen.push(turn);
    return script[turn.turn - 1];
  });
  const definition = defineApp({
    people: { lead: { email: "lead@shop.example" }, boss: { email: "boss@shop.example" }, intern: {} },
    alerts: { email: "ops@shop.example" },
    agents: [agent({ name: "clerk", model, instructions: "Help.", tools: [send], ...options })],
  });
  const app = await testApp(definition, { env: { ...server?.env, ...env } });
  onTestFinished(app.close);
  return {
    ...app,
    send,
    people: definition.people,
    results: () => seen.at(-1).results,
    /** Starts a run, and resolves once it waits or has ended. */
    async go(context = undefined) {
      const run = await app.run("clerk", "Go.", context);
      return { run, approval: (await app.approvals()).find(({ runId }) => runId === run.id) };
    },
  };
}

/** A client with no browser behind it. It keeps its cookie, and sends the last page's hidden fields again. */
export function formClient(fetch, link) {
  const client = { cookie: "", hidden: {}, open: () => request({}), submit };
  async function request(init, headers = {}) {
    const response = await fetch(link, { ...init, headers: { cookie: client.cookie, ...headers } });
    const [html, setCookie] = [await response.text(), response.headers.get("set-cookie")];
    if (setCookie) client.cookie = setCookie.split(";")[0];
    const hidden = [...html.matchAll(/type="hidden" name="(.*?)" value="(.*?)"/g)];
    if (hidden.length > 0) client.hidden = Object.fromEntries(hidden.map(([, name, value]) => [name, value]));
    return { status: response.status, html, setCookie };
  }
  function submit(fields, headers = {}) {
    return request({ method: "POST", body: new URLSearchParams({ ...client.hidden, ...fields }) }, headers);
  }
  return client;
}
