// Two issues in a stand-in GitHub, and each step that the agent takes.
import type { DeliveryRecord } from "belay-agents";
import { scriptedModel, testApp, withModel } from "belay-agents/testing";
import { narrate } from "../returns/narrate.ts";
import { startGitHub } from "./github.ts";
import { triageScript } from "./script.ts";

const { OPENAI_API_KEY, OPENAI_BASE_URL } = process.env;
const github = await startGitHub();
Object.assign(process.env, github.env);
const { default: config } = await import("./belay.config.ts");
const model = OPENAI_API_KEY ? undefined : scriptedModel(triageScript);
const app = await testApp(model ? withModel(config, model) : config, {
  env: { OPENAI_API_KEY, OPENAI_BASE_URL },
});
github.deliver = (request) => app.fetch("/hooks/github", request);
console.log(`GitHub is a stand-in. The model is ${model ? "scripted: OPENAI_API_KEY is not set" : "real"}.`);

for (const [title, body] of [
  ["How do I get a PDF?", "I want to print a map for the crag."],
  ["Crash on an overhang", "topo exits with a stack trace when a route is steeper than 90 degrees."],
] as const) {
  console.log(`\nissue     "${title}"`);
  const { id }: { id: string } = await (await github.openIssue("mara", title, body)).json();
  if ((await app.settled(id)).status !== "succeeded") process.exitCode = 1;
  for (const line of (await app.trace(id)).flatMap(narrate)) console.log(line);
}

console.log("\nWhat became of each webhook. The agent's own labels and comments came back too:");
const { items }: { items: DeliveryRecord[] } = await (await app.api("/v1/deliveries")).json();
for (const { trigger, outcome, by } of items.toReversed())
  console.log(`  ${trigger.topic?.padEnd(15)}${outcome}${by ? ` by ${by}` : ""}`);
await app.close();
github.stop();
