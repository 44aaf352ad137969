// An incident in a stand-in Slack, shown in the terminal. With --approve, it clicks for you.
import { createInterface } from "node:readline/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { scriptedModel, testApp, withModel } from "belay-agents/testing";
import { startSlack } from "../../test/support/slack.ts";
import { labelsOf, textOf } from "../../test/support/slack-blocks.ts";
import type { Posted } from "../../test/support/slack-methods.ts";
import { startFleet } from "./fleet.ts";
import { oncallScript } from "./script.ts";

const { OPENAI_API_KEY, OPENAI_BASE_URL } = process.env;
const [channel, SUPPORT, ONCALL] = ["C0INCIDENTS", "U0SUPPORT", "U0ONCALL"];

const fleet = await startFleet();
const slack = await startSlack({
  channels: [{ id: channel, name: "incidents" }],
  members: [
    { id: SUPPORT, real_name: "Support" },
    { id: ONCALL, real_name: "On call" },
  ],
});
Object.assign(process.env, slack.env, { FLEET_URL: fleet.url, ONCALL_MEMBER_ID: ONCALL });
const { default: config } = await import("./belay.config.ts");
console.log(
  `Slack is a stand-in. The model is ${OPENAI_API_KEY ? "real" : "scripted: OPENAI_API_KEY is not set"}.`,
);
const app = await testApp(OPENAI_API_KEY ? config : withModel(config, scriptedModel(oncallScript)), {
  env: { ...slack.env, OPENAI_API_KEY, OPENAI_BASE_URL },
});
slack.send = app.fetch;

const shown = new Map<string, string>();
function showThread(): void {
  for (const message of slack.workspace.messages) {
    const text = [textOf(message), ...labelsOf(message).map((label) => `[ ${label} ]`)].join("\n");
    if (shown.get(message.ts) === text) continue;
    const edited = shown.has(message.ts) ? " (edited)" : "";
    console.log(`\n@${message.user}${edited}\n${text.replace(/^/gm, "  | ")}`);
    shown.set(message.ts, text);
  }
}

async function decide(card: Posted): Promise<void> {
  const [yes = "", no = ""] = labelsOf(card);
  let label = yes;
  if (!process.argv.includes("--approve")) {
    const terminal = createInterface({ input: process.stdin, output: process.stdout });
    if (!/^y/i.test(await terminal.question(`\nYou are on call. Click "${yes}"? [y/N] `))) label = no;
    terminal.close();
  }
  await slack.click(card, label, ONCALL);
  while (labelsOf(card).length > 0) await sleep(20);
}

const { ts: thread_ts } = slack.say({ channel, user: SUPPORT, text: "Customers say that checkout hangs." });
slack.say({ channel, thread_ts, user: SUPPORT, text: "It began about ten minutes ago." });
await slack.mention("/hooks/slack", { channel, thread_ts, user: SUPPORT, text: "can you have a look?" });

// A card has a header, and the run's answer has none.
while (slack.posts().every(({ blocks }) => blocks?.[0]?.type === "header")) {
  showThread();
  const card = slack.posts().find((each) => labelsOf(each).length > 0);
  await (card ? decide(card) : sleep(20));
}
showThread();
console.log(
  `\nRestarts: ${fleet.services.map(({ name, restarts }) => `${name} ${restarts.length}`).join(", ")}.`,
);
await app.close();
process.exit(0);
