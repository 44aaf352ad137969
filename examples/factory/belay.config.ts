import { defineApp } from "belay-agents";
import { acpAgent, gitRepo } from "belay-agents/coding";
import { factory } from "./factory.ts";

const repo = gitRepo({ path: process.env.REPO_PATH, base: "main" });
const [command, ...args] = JSON.parse(process.env.CODER ?? '["qwen", "--acp", "--approval-mode", "default"]');
const instructions =
  "Fix the issue by the plan. If problems are listed, your earlier work has them: fix those.";

// For Belay's own loop: agent({ name: "coder", model: "gpt-5.5", instructions, use: [repo.tools()] })
const coder = acpAgent({
  name: "coder",
  repo,
  command,
  args,
  instructions,
  env: { OPENAI_MODEL: "gpt-5.5" },
  secrets: { OPENAI_API_KEY: process.env.CODER_API_KEY },
  // Edits are approved at the end, as one diff. Anything else that it asks for goes to the operator.
  approval: ({ kind, inWorktree }) => !(kind === "edit" && inWorktree),
  budget: { usd: 2, time: "20m" },
});

export default defineApp({
  agents: factory({ repo, coder, tests: ["node", "--test"], secret: process.env.GITHUB_WEBHOOK_SECRET }),
});
