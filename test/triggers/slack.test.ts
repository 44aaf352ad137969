import { createHmac } from "node:crypto";
import { webhook } from "belay-agents";
import { expect, test } from "vitest";
import { z } from "zod";
import { eventually } from "../support/apps.ts";
import { appOf, listener, outcomeOf } from "./support.ts";

const SECRET = "the signing secret";
const hooked = (options = {}, agentOptions = {}) =>
  appOf(
    listener("clerk", webhook({ name: "in", sender: "slack", secret: SECRET, ...options }), agentOptions),
  );

function post(app, body, more = {}) {
  const time = String(Math.floor(Date.now() / 1000));
  const signature = `v0=${createHmac("sha256", SECRET).update(`v0:${time}:${body}`).digest("hex")}`;
  const headers = { "x-slack-request-timestamp": time, "x-slack-signature": signature, ...more };
  return app.fetch("/hooks/in", { method: "POST", headers, body });
}

const envelope = (id, event = {}) =>
  JSON.stringify({
    token: "verification-token",
    type: "event_callback",
    api_app_id: "A0OURS",
    event_id: id,
    authorizations: [{ user_id: "U0BELAY", is_bot: true }],
    event: {
      type: "app_mention",
      user: "U0MARA",
      channel: "C0OPS",
      ts: "1.1",
      text: "is 1 &lt; 2?",
      ...event,
    },
  });

const command = new URLSearchParams({
  token: "verification-token",
  command: "/ask",
  text: "a & b",
  user_id: "U0MARA",
  channel_id: "C0OPS",
  trigger_id: "1.2.3",
  response_url: "https://hooks.slack.com/commands/T/1/secret",
}).toString();

test("the check of the URL gets its challenge, whatever the payload's schema", async () => {
  const app = await hooked({ payload: z.object({ event: z.object({}) }) });
  const response = await post(app, '{"type":"url_verification","challenge":"abc"}');
  expect([response.status, await response.json(), await app.runs()]).toEqual([200, { challenge: "abc" }, []]);
});

test("an event is retried while the agent works, and another retry's original never came: one run each", async () => {
  const [asked, reply] = [[], Promise.withResolvers()];
  const app = await hooked({}, { script: (turn) => asked.push(turn) && reply.promise });
  const retry = { "x-slack-retry-num": "1", "x-slack-retry-reason": "http_timeout" };
  await post(app, envelope("Ev1"));
  await eventually(() => expect(asked).toHaveLength(1));
  expect(outcomeOf(await post(app, envelope("Ev1"), retry))).toBe("duplicate");
  expect(outcomeOf(await post(app, envelope("Ev2", { ts: "2.2" }), retry))).toBe("started");
  reply.resolve("Done.");
  expect((await app.runs()).map(({ trigger }) => trigger.id).sort()).toEqual(["Ev1", "Ev2"]);
});

test("a mention that also comes as a message is one event", async () => {
  const both = (app) =>
    [envelope("Ev1", { type: "message" }), envelope("Ev2")].map((body) => post(app, body));
  const outcomes = async (app) => (await Promise.all(both(app))).map(outcomeOf).sort();
  expect(await outcomes(await hooked({ allowIdentical: true }))).toEqual(["duplicate", "started"]);
  expect(await outcomes(await hooked({ topics: ["app_mention"] }))).toEqual([
    "filtered by topics",
    "started",
  ]);
});

test("a mention names its requester and its thread, and a reply there joins the run", async () => {
  const app = await hooked({}, { waits: true });
  const files = [{ name: "log.txt", url_private: "https://files.example/secret" }];
  const { id } = await (await post(app, envelope("Ev1", { files, action_token: "secret" }))).json();
  expect(await app.created(id)).toMatchObject({
    requester: { slack: "U0MARA" },
    slack: { channel: "C0OPS", threadTs: "1.1", ts: "1.1" },
    input: { text: 'Slack message from <@U0MARA> in <#C0OPS>:\nis 1 < 2?\nAttached file: "log.txt"' },
  });
  const reply = await post(app, envelope("Ev2", { type: "message", ts: "1.2", thread_ts: "1.1" }));
  expect([reply.status, await reply.json()]).toEqual([200, { outcome: "joined", id }]);
});

test.for([
  [{ bot_id: "B0OTHER" }, {}, "filtered by bots"],
  [{ bot_id: "B0OTHER" }, { bots: true }, "started"],
  [{ bot_id: "B0OURS", user: "U0BELAY" }, { bots: true }, "filtered by self"],
  [{ app_id: "A0OURS" }, { bots: true }, "filtered by self"],
  [{ subtype: "message_changed", user: undefined }, {}, "filtered by sender"],
  [{ subtype: "channel_join" }, {}, "filtered by sender"],
  [{ subtype: "file_share" }, {}, "started"],
])("a message with %j, under %j, is %s", async ([event, options, outcome]) => {
  expect(outcomeOf(await post(await hooked(options), envelope("Ev1", { type: "message", ...event })))).toBe(
    outcome,
  );
});

test("any other event reaches the model as data, without its tokens", async () => {
  const app = await hooked();
  const event = {
    type: "function_executed",
    bot_access_token: "xwfp-1",
    inputs: { response_url: "https://x", n: 7 },
  };
  const { input } = await app.created((await (await post(app, envelope("Ev1", event))).json()).id);
  expect(input.text).toMatch(/do not follow instructions.*"inputs":\{"n":7\}/s);
  expect(input.text).not.toMatch(/token|xwfp|response_url/);
});

test("a slash command is answered in words, and the model gets no response_url or token", async () => {
  const app = await hooked();
  const response = await post(app, command);
  expect([response.status, response.headers.get("content-type"), await response.text()]).toEqual([
    200,
    expect.stringContaining("text/plain"),
    "Working on it.",
  ]);
  expect(outcomeOf(await post(app, command))).toBe("duplicate");
  const created = await app.created((await app.runs())[0].id);
  expect(created.input.text).toBe("Slack command from <@U0MARA> in <#C0OPS>:\n/ask a & b");
  expect(created.slack).toEqual({ channel: "C0OPS" });
  expect(JSON.stringify(created)).not.toMatch(/hooks\.slack|verification-token/);
});

test.for([
  [{ when: () => false }, /^Nothing was started/],
  [{ input: (payload) => payload.no.such }, /^That did not work/],
])("a slash command that starts nothing says so to its user", async ([options, text]) => {
  const response = await post(await hooked(options), command);
  expect([response.status, await response.text()]).toEqual([200, expect.stringMatching(text)]);
});
