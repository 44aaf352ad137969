import { agent, classifyHttp, defineApp, tool, webhook } from "belay-agents";
import { z } from "zod";
import { type Comment, github } from "./github-client.ts";

// Which issue it is comes from the signed webhook. Nothing that a stranger writes can name another.
const context = z.object({ repo: z.string(), issue: z.number() });
const issuePath = ({ repo, issue }: z.infer<typeof context>): string => `/repos/${repo}/issues/${issue}`;

const readReadme = tool({
  name: "read_readme",
  description: "Get the project's README.",
  effect: "read",
  input: z.object({}),
  context,
  async run(_input, { context, signal }) {
    const { content } = await github<{ content: string }>(`/repos/${context.repo}/readme`, signal);
    return Buffer.from(content, "base64").toString();
  },
  classify: classifyHttp,
});

const addLabel = tool({
  name: "add_label",
  description: "Label the issue.",
  // Adding a label twice is the same as adding it once.
  effect: "idempotent",
  approval: false,
  input: z.object({ label: z.enum(["bug", "enhancement", "question"]) }),
  context,
  run: ({ label }, { context, signal }) =>
    github(`${issuePath(context)}/labels`, signal, { labels: [label] }),
  classify: classifyHttp,
});

const comment = tool({
  name: "comment",
  description: "Answer on the issue, in Markdown.",
  approval: false,
  input: z.object({ text: z.string().min(1).max(2000) }),
  context,
  // GitHub has no idempotency keys, so the id goes in the comment, where readers don't see it.
  async run({ text }, { context, operationId, signal }) {
    const body = `${text}\n\n<!-- ${operationId} -->`;
    return { id: (await github<Comment>(`${issuePath(context)}/comments`, signal, { body })).id };
  },
  async reconcile(_input, { context, operationId, signal }) {
    for (let page = 1; ; page++) {
      const comments = await github<Comment[]>(
        `${issuePath(context)}/comments?per_page=100&page=${page}`,
        signal,
      );
      const found = comments.find(({ body }) => body.includes(operationId));
      if (found) return { happened: true, result: { id: found.id } };
      if (comments.length === 0) return { happened: false };
    }
  },
  classify: classifyHttp,
});

export default defineApp({
  agents: [
    agent({
      name: "triage",
      model: "gpt-5.5",
      instructions:
        "You triage GitHub issues. Read the README. Give a new issue one label. Then write one short comment: " +
        "the answer if the README has it, or else what a maintainer will need to know. Promise nothing.",
      context,
      tools: [readReadme, addLabel, comment],
      on: [
        webhook({
          name: "github",
          sender: "github",
          secret: process.env.GITHUB_WEBHOOK_SECRET,
          topics: ["issues.opened", "issues.closed", "issue_comment.created"],
          // An app's comments are known as a bot's. With a person's token, name that account here.
          self: process.env.GITHUB_LOGIN ? [process.env.GITHUB_LOGIN] : [],
          payload: z.object({
            action: z.string(),
            repository: z.object({ full_name: z.string() }),
            issue: z.object({ number: z.number(), state: z.string(), pull_request: z.unknown().optional() }),
          }),
          when: ({ issue }) => issue.state === "open" && !issue.pull_request,
          context: ({ repository, issue }) => ({ repo: repository.full_name, issue: issue.number }),
          thread: ({ repository, issue }) => `${repository.full_name}#${issue.number}`,
          cancelWhen: ({ action }) => action === "closed",
        }),
      ],
      // Anyone can open an issue, so the day has a ceiling too.
      budget: { usd: 0.2, turns: 8, toolCalls: 6, perDay: { usd: 5 } },
    }),
  ],
});
