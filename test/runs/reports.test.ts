import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { agent, defineApp } from "belay-agents";
import { start } from "belay-agents/node";
import { scriptedModel } from "belay-agents/testing";
import { Webhook } from "standardwebhooks";
import { describe, expect, onTestFinished, test } from "vitest";
import { clerk, eventually, spyTool } from "../support/apps.ts";
import { scratchFolder } from "../support/process.ts";

test("a signed webhook reports the run, through an outage, under one id", async () => {
  const secret = "whsec_dGhlIHJlY2VpdmVyJ3Mgb3duIHNlY3JldCE=";
  const received = [];
  const server = createServer(async (request, response) => {
    received.push({
      id: request.headers["webhook-id"],
      event: await new Webhook(secret).verify(await text(request), request.headers),
    });
    response.writeHead(received.length === 1 ? 503 : 204, { "retry-after": "1" }).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close());
  const app = await clerk({
    reportTo: { webhook: { url: `http://127.0.0.1:${server.address().port}`, secret } },
  });
  const run = await app.go();
  await eventually(() => expect(received).toHaveLength(2));
  expect(received[1]).toEqual({
    id: received[0].id,
    event: { type: "run.finished", timestamp: run.endedAt, data: run },
  });
});

test("someone is told of a run that fails, but of a flood only twenty times and once", async () => {
  const app = await clerk({ script: () => Promise.reject(new Error("bad key")) });
  await app.advance(`${3_600_000 - (Date.now() % 3_600_000)}ms`);
  const { id } = await app.go();
  await eventually(() =>
    expect(app.outbox).toMatchObject([
      { kind: "alert", text: expect.stringMatching(`"clerk" failed.*bad key.*${id}`) },
    ]),
  );
  await Promise.all(Array.from({ length: 30 }, () => app.go()));
  await eventually(() => expect(app.outbox).toHaveLength(21));
  expect(app.outbox.filter((notice) => notice.text.includes("more than 20"))).toHaveLength(1);
});

test("a report whose channel is not set up lands in a test's outbox", async () => {
  const app = await clerk({ reportTo: { email: ({ owner }) => owner } });
  await app.go({});
  const run = await app.go({ owner: "ann@client.example" });
  await eventually(() => expect(app.outbox).toMatchObject([{ kind: "report", run }]));
});

describe("start-up", () => {
  const slack = { SLACK_BOT_TOKEN: "xoxb-1", SLACK_SIGNING_SECRET: "s", SLACK_API_URL: "http://127.0.0.1:1" };
  const people = { lead: { slack: "ULEAD" }, finance: { email: "finance@shop.example" } };
  const gated = (approval) => ({ tools: [spyTool("pay", { approval })] });

  async function starts(agentOptions, env = {}, appOptions = {}) {
    const folder = scratchFolder();
    onTestFinished(folder.remove);
    const agents = [
      agent({ name: "clerk", model: scriptedModel([]), instructions: "Help.", ...agentOptions }),
    ];
    const base = {
      BELAY_API_TOKEN: "t",
      BELAY_SECRET: "s",
      BELAY_PUBLIC_URL: "http://localhost",
      BELAY_DATA_DIR: folder.path,
    };
    await (await start(defineApp({ people, agents, ...appOptions }), { env: { ...base, ...env } })).close();
    return true;
  }

  test.for([
    [/"lead" can't be reached. Set SLACK_BOT_TOKEN/, gated({ approvers: ["lead"] }), {}],
    [
      /"finance" can't be reached. Set BELAY_EMAIL_FROM/,
      gated({ approvers: ["lead"], escalate: { after: "1h", to: ["finance"] } }),
      slack,
    ],
    [/"finance" can't be reached/, gated(() => true), slack],
    [/"finance" can't be reached/, { budget: { ask: { approvers: ["finance"] } } }, slack],
    [/#money can't be reached/, gated({ channel: "#money" }), {}],
    [/reportTo.email can't be reached/, { reportTo: { email: "ops@shop.example" } }, slack],
    [
      /take the user and password out/,
      { reportTo: { webhook: { url: "http://user:pw@127.0.0.1:1", secret: "whsec_AA==" } } },
      {},
    ],
    [/alerts.slack can't be reached/, {}, {}, { alerts: { slack: "#ops" } }],
    [/share an address/, {}, {}, { people: { ...people, boss: { slack: "ULEAD" } } }],
  ])("fails with %s", async ([message, ...setup]) => {
    await expect(starts(...setup)).rejects.toThrow(message);
  });

  test("passes when each named approver has a channel, or the app has its own", async () => {
    expect(await starts(gated({ approvers: ["lead"] }), slack)).toBe(true);
    expect(await starts(gated({ approvers: ["finance"] }), {}, { notify() {} })).toBe(true);
  });
});

test("a report with no usable address raises an alert", async () => {
  const app = await clerk({ reportTo: { email: () => ["a@x.example", "b@x.example"] } });
  await app.go();
  await eventually(() =>
    expect(app.outbox).toMatchObject([{ kind: "alert", text: expect.stringContaining("one address") }]),
  );
});
