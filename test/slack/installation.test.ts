import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { slackChecks } from "../../node/doctor/slack.ts";
import { ROOT } from "../support/process.ts";
import { MANIFEST } from "../support/slack.ts";
import { PEOPLE, standIn } from "./setup.ts";

/** What Slack asks of a bot, for the way in which Belay uses each method and event. */
const SCOPES = {
  "auth.test": [],
  "chat.postMessage": ["chat:write"],
  "chat.postEphemeral": ["chat:write"],
  "chat.update": ["chat:write"],
  "conversations.replies": ["channels:history", "groups:history"],
  "users.info": ["users:read", "users:read.email"],
  app_mention: ["app_mentions:read"],
};

test("the manifest has the scopes of the methods and events that are used, and no other", () => {
  const folder = join(ROOT, "src/channels/slack");
  const source = readdirSync(folder).map((file) => readFileSync(join(folder, file), "utf8"));
  const methods = [...source.join().matchAll(/callSlack\([^,]+,\s*"([\w.]+)"/g)].map(([, method]) => method);
  const used = new Set([...methods, ...MANIFEST.settings.event_subscriptions.bot_events]);
  expect(used).toEqual(new Set(Object.keys(SCOPES)));
  expect(new Set(MANIFEST.oauth_config.scopes.bot)).toEqual(new Set(Object.values(SCOPES).flat()));
});

async function doctor({ env }, { people = PEOPLE, botToken = env.SLACK_BOT_TOKEN } = {}) {
  const checks = slackChecks({
    app: { people },
    settings: { slack: { botToken, apiUrl: `${env.SLACK_API_URL}/` } },
  });
  return Promise.all(checks.map(({ run }) => run(new AbortController().signal)));
}

test("the doctor passes an app that was made from the manifest, and posts nothing", async () => {
  const slack = await standIn();
  expect(await doctor(slack)).toMatchObject([{ status: "ok" }, { status: "ok" }]);
  expect(slack.posts()).toEqual([]);
});

test.each(MANIFEST.oauth_config.scopes.bot)("the doctor misses the scope %s", async (scope) => {
  const slack = await standIn({ scopes: MANIFEST.oauth_config.scopes.bot.filter((each) => each !== scope) });
  expect(await doctor(slack, { people: {} })).toEqual([
    { status: scope === "chat:write" ? "fail" : "warn", text: expect.stringContaining(`lacks ${scope}`) },
  ]);
});

test("the doctor finds a wrong token, and a member id that is nobody's", async () => {
  const slack = await standIn();
  await expect(doctor(slack, { people: {}, botToken: "xoxb-wrong" })).rejects.toThrow(
    "Check SLACK_BOT_TOKEN",
  );
  const [, people] = await doctor(slack, { people: { lead: { slack: "U0TYPO" } } });
  expect(people).toMatchObject({ status: "fail", text: expect.stringContaining("lead (U0TYPO)") });
});
