import { defineApp } from "belay-agents";
import { acpAgent, gitRepo } from "belay-agents/coding";

const repo = gitRepo({ path: process.env.REPO });
const program = JSON.parse(process.env.PROGRAM);

export default defineApp({
  agents: [
    acpAgent({ name: process.env.NAME ?? "coder", repo, ...program, budget: { usd: 1, perDay: { usd: 1 } } }),
  ],
});
