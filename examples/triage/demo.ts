// Two issues in a stand-in GitHub, and each step that the agent takes.
import type { DeliveryRecord } from "belay-agents";
import { runDemo } from "../support/run-demo.ts";
import { startGitHub } from "./github.ts";
import { triageScript } from "./script.ts";

const github = await startGitHub();

await runDemo({
  env: github.env,
  config: () => import("./belay.config.ts"),
  script: triageScript,
  intro: "GitHub is a stand-in.",
  async play({ app, follow }) {
    github.deliver = (request) => app.fetch("/hooks/github", request);
    for (const [title, body] of [
      ["How do I get a PDF?", "I want to print a map for the crag."],
      ["Crash on an overhang", "topo exits with a stack trace when a route is steeper than 90 degrees."],
    ] as const) {
      console.log(`issue     "${title}"`);
      const { id }: { id: string } = await (await github.openIssue("reporter", title, body)).json();
      await follow(id);
      console.log();
    }

    console.log("What became of each webhook. The agent's own labels and comments came back too:");
    const { items }: { items: DeliveryRecord[] } = await (await app.api("/v1/deliveries")).json();
    for (const { trigger, outcome, by } of items.toReversed())
      console.log(`  ${trigger.topic?.padEnd(15)}${outcome}${by ? ` by ${by}` : ""}`);
  },
});
